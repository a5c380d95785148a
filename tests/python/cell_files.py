"""Writes single-cell files, and shows what a sink gets from them."""

import gzip
import os
import subprocess
from collections import defaultdict
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

WEIR = Path(os.environ["WEIR"])
HELPER = WEIR.with_name("weir-hdf5")
TRANSCRIBE = WEIR.parent / "tests" / "transcribe" / "weir_transcribe"
GENE = "Gene Expression"

needs_hdf5 = pytest.mark.skipif(not HELPER.exists(), reason="built without libhdf5")


def counts(cells=60, genes=40, dtype="float32", seed=0, density=0.3):
    """Its first and last cells, and one between them, have no entries."""
    random = np.random.default_rng(seed)
    values = random.integers(1, 100, (cells, genes)) * (random.random((cells, genes)) < density)
    values[[0, cells // 2, -1]] = 0
    return values.astype(dtype)


def names(prefix, count):
    return [f"{prefix}{at}" for at in range(count)]


def annotated(matrix, **more):
    cells, genes = matrix.shape
    obs = pd.DataFrame(index=pd.Index(names("c", cells), dtype=object))
    var = pd.DataFrame(index=pd.Index(names("g", genes), dtype=object))
    return anndata.AnnData(matrix, obs=obs, var=var, **more)


def write_h5ad(path, matrix, compression=None, **more):
    annotated(matrix, **more).write_h5ad(path, compression=compression)
    return path


def replace(path, name, data=None, **options):
    with h5py.File(path, "r+") as file:
        old = file[name]
        data = old[()] if data is None else data
        attributes = dict(old.attrs)
        del file[name]
        file.create_dataset(name, data=data, **options).attrs.update(attributes)


def write_tenx_group(group, values):
    rows = sp.csr_matrix(values)
    arrays = {
        "data": rows.data.astype("int32"),
        "indices": rows.indices.astype("int64"),
        "indptr": rows.indptr.astype("int64"),
        "shape": np.array(values.shape[::-1], "int32"),
    }
    for name, array in arrays.items():
        group.create_dataset(
            name, data=array, chunks=(80000,), maxshape=(None,), compression="gzip", shuffle=True
        )
    group["barcodes"] = np.array(names("c", len(values)), "S")


def write_tenx_h5(path, values, symbols, types):
    with h5py.File(path, "w") as file:
        write_tenx_group(file.create_group("matrix"), values)
        file["matrix/features/id"] = np.array(names("ENSG", len(symbols)), "S")
        file["matrix/features/name"] = np.array(symbols, "S")
        file["matrix/features/feature_type"] = np.array(types, "S")
    return path


def write_folder(folder, values, symbols, types=None, prefix="", packed=False):
    cells, features = np.nonzero(values)
    banner = "%%MatrixMarket matrix coordinate integer general\n%metadata_json: {}"
    size = f"{values.shape[1]} {values.shape[0]} {len(cells)}"
    entries = [f"{f + 1} {c + 1} {values[c, f]:g}" for c, f in zip(cells, features, strict=True)]
    columns = [names("ENSG", len(symbols)), symbols, *([types] if types else [])]
    files = {
        "matrix.mtx": [banner, size, *entries],
        "features.tsv" if types else "genes.tsv": map("\t".join, zip(*columns, strict=True)),
        "barcodes.tsv": names("c", len(values)),
    }
    folder.mkdir(exist_ok=True)
    for name, lines in files.items():
        text = ("\n".join(lines) + "\n").encode()
        if packed:
            (folder / f"{prefix}{name}.gz").write_bytes(gzip.compress(text))
        else:
            (folder / f"{prefix}{name}").write_bytes(text)
    return folder


def run(*words, **options):
    return subprocess.run(
        list(map(str, words)), capture_output=True, text=True, errors="replace", **options
    )


def stand_in(folder, script, helper=HELPER):
    """The environment in which a script takes the helper's place."""
    program = folder / helper.name
    program.write_text(f"#!/bin/bash\n{script}\n")
    program.chmod(0o755)
    return {**os.environ, "WEIR_HELPERS": str(folder)}


class Transcript:
    def __init__(self, path, **settings):
        done = run(TRANSCRIBE, path, *(f"{name}={value}" for name, value in settings.items()))
        assert done.returncode == 0, done.stderr
        self.lines = defaultdict(list)
        for line in done.stdout.splitlines():
            kind, _, rest = line.partition("\t")
            self.lines[kind].append(rest)
        first = int(self["first_id"])
        self.genes = self.lines["gene"]
        ids, self.cells = [], []
        for line in self.lines["cell"]:
            cell, _, name = line.partition(" ")
            ids.append(int(cell) - first)
            self.cells.append(name)
        self.rows = [int(row) - first for row in self.lines["row"]]
        self.entries = np.loadtxt(self.lines["entry"], ndmin=2) - [first, first, 0]
        self.values = np.zeros(tuple(map(int, self["shape"].split())))
        np.add.at(self.values, tuple(self.entries[:, :2].astype(int).T), self.entries[:, 2])
        assert ids == list(range(len(self.values)))

    def __getitem__(self, kind):
        (line,) = self.lines[kind]
        return line

    def check(self, values, genes=None):
        """For an input that is stored by cell, the rows too."""
        np.testing.assert_array_equal(self.values, values)
        assert len(self.entries) == np.count_nonzero(values)
        assert self.genes == (genes or names("g", values.shape[1]))
        assert self.cells == names("c", len(values))
        assert self["identity"] != "0"
        if self["layout"] == "sparse-rows":
            assert self.rows == list(np.flatnonzero((values != 0).any(axis=1)))
            assert int(self["empty_rows"]) == len(values) - len(self.rows)
        return self


def refusal(path, **settings):
    done = run(TRANSCRIBE, path, *(f"{name}={value}" for name, value in settings.items()))
    assert done.returncode == 1, done.stderr
    assert str(path) in done.stderr
    return done.stderr
