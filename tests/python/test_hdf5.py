"""What sinks get from .h5ad and 10x .h5 files, sound and damaged."""

import gzip
import json
import zlib

import anndata
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp
from cell_files import (
    GENE,
    TRANSCRIBE,
    WEIR,
    Transcript,
    annotated,
    counts,
    names,
    needs_hdf5,
    refusal,
    replace,
    run,
    write_h5ad,
    write_tenx_group,
    write_tenx_h5,
)

pytestmark = needs_hdf5
STORAGES = {"csr": sp.csr_matrix, "csc": sp.csc_matrix, "dense": np.asarray}


@pytest.fixture
def path(tmp_path):
    return write_h5ad(tmp_path / "cells.h5ad", sp.csr_matrix(counts()))


@pytest.mark.parametrize("compression", [None, "gzip", "lzf"])
@pytest.mark.parametrize("storage", STORAGES)
def test_every_storage(tmp_path, storage, compression):
    values = counts(2500, 90, density=0.9)
    path = write_h5ad(tmp_path / "any name", STORAGES[storage](values), compression)
    seen = Transcript(path, threads=4).check(values)
    assert seen["layout"] == ("entries" if storage == "csc" else "sparse-rows")
    assert seen["first_id"] == "0"
    assert float(seen["rounding"]) == 2**-23
    assert abs(int(seen["bytes_read"]) - path.stat().st_size) < 100


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", "i2", ">u2", "i4", ">i4", "u4", "i8", "u8", "f2", ">f4", "f8", "g"]
)
def test_types_of_values(path, dtype):
    values = counts(dtype=dtype)
    if values.dtype.kind in "if":
        values[1::2] *= -1
    replace(path, "X/data", values[values != 0], compression="gzip", shuffle=True)
    seen = Transcript(path).check(values.astype(float))
    assert float(seen["rounding"]) == {"f2": 2**-10, ">f4": 2**-23}.get(dtype, 0)
    replace(path, "X", values)
    Transcript(path).check(values.astype(float))


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "u4", ">i4", "i8", "u8"])
def test_types_of_indices(path, dtype):
    with h5py.File(path) as file:
        indices = file["X/indices"][()].astype(dtype)
    replace(path, "X/indices", indices)
    Transcript(path).check(counts())
    for wrong in [40, np.array(-1).astype(dtype)]:
        indices[-1] = wrong
        replace(path, "X/indices", indices)
        assert "index outside 0 to 39 at cell 58" in refusal(path)


def test_more_genes_than_16_bits_count(tmp_path):
    values = counts(5, 70000, density=0.01)
    values[1, -1] = 7
    Transcript(write_h5ad(tmp_path / "wide.h5ad", sp.csr_matrix(values))).check(values)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"chunks": (7,)},
        {"chunks": (7,), "shuffle": True},
        {"chunks": (50,), "compression": "gzip", "shuffle": True},
        {"chunks": (5,), "compression": "lzf", "shuffle": True},
        {"compression": "lzf", "fletcher32": True},
        {"compression": "gzip", "scaleoffset": 0},
    ],
)
def test_the_stream_depends_on_the_matrix_alone(path, options):
    before = Transcript(path)
    for name in ["X/data", "X/indices", "X/indptr"]:
        replace(path, name, **options)
    for settings in [{"threads": 1, "memory": "48M"}, {"threads": 8}]:
        after = Transcript(path, **settings).check(counts())
        assert (after["digest"], after["identity"]) == (before["digest"], before["identity"])


def write_filtered(path, number, pack):
    with h5py.File(path, "r+") as file:
        data = file.pop("X/data")[()]
        dataset = file.create_dataset(
            "X/data", data.shape, "f4", chunks=data.shape, compression=number,
            allow_unknown_filter=True,
        )  # fmt: skip
        dataset.id.write_direct_chunk((0,), pack(data.tobytes()))


def test_other_compressors(path):
    write_filtered(path, 32015, lambda data: pa.compress(data, "zstd", asbytes=True))
    Transcript(path).check(counts())
    replace(path, "X/data", counts()[counts() != 0])
    write_filtered(path, 32001, bytes)
    assert "filter 32001" in refusal(path)


def test_dense_bands_that_outgrow_the_memory(tmp_path):
    values = counts(700, 4000, "float64", density=0.01)
    path = write_h5ad(tmp_path / "dense.h5ad", values)
    replace(path, "X", chunks=(600, 70), compression="gzip")
    small = Transcript(path, memory="48M").check(values)
    assert Transcript(path).check(values)["digest"] == small["digest"]
    replace(path, "X", chunks=values.shape, compression="gzip")
    assert "use `memory=256M`" in refusal(path, memory="48M")
    Transcript(path, memory="256M").check(values)


def test_a_cell_that_outgrows_the_memory(tmp_path):
    values = counts(5, 50000, "float64", density=1)
    path = write_h5ad(tmp_path / "long.h5ad", values)
    assert "cell 1 has 50000 entries" in refusal(path, memory="48M")
    Transcript(path, memory="64M").check(values)


def test_chunks_that_were_never_written(path):
    with h5py.File(path, "r+") as file:
        del file["X"]
        file.create_dataset("X", (60, 40), "f4", chunks=(16, 16), compression="gzip", fillvalue=2)
        file["X"][:16, :16] = 5
    expected = np.full((60, 40), 2.0)
    expected[:16, :16] = 5
    Transcript(path).check(expected)


@pytest.mark.parametrize("storage", STORAGES)
def test_nan_passes_and_infinity_does_not(tmp_path, storage):
    values = counts()
    values[3, 4] = np.nan
    Transcript(write_h5ad(tmp_path / "nan.h5ad", STORAGES[storage](values))).check(values)
    values[3, 4] = np.inf
    path = write_h5ad(tmp_path / "inf.h5ad", STORAGES[storage](values))
    assert "cell 3 and gene 4 is infinite" in refusal(path)


def test_demands(tmp_path, path):
    for records in ["rows", "rows_or_entries", "matrix"]:
        assert Transcript(path, records=records).check(counts())["layout"] == "sparse-rows"
    assert "svd or pca" in refusal(path, records="entries")
    assert "samples already" in refusal(path, transpose="true")
    by_gene = write_h5ad(tmp_path / "csc.h5ad", sp.csc_matrix(counts()))
    assert "stored by gene" in refusal(by_gene, records="rows")
    Transcript(by_gene, records="rows", split_rows="true").check(counts())


def test_layers(tmp_path):
    layers = {"spliced": sp.csc_matrix(counts(seed=1)), "raw": counts(seed=2)}
    adata = annotated(counts(), layers=layers)
    adata.raw = annotated(sp.csr_matrix(counts(genes=55)))
    path = tmp_path / "layers.h5ad"
    adata.write_h5ad(path)
    Transcript(path, layer="X").check(counts())
    Transcript(path, layer="spliced").check(counts(seed=1))
    Transcript(path, layer="raw").check(counts(genes=55))
    Transcript(path, layer="layers/raw").check(counts(seed=2))
    assert "'X', 'raw', 'layers/raw', 'spliced'" in refusal(path, layer="counts")
    with h5py.File(path, "r+") as file:
        del file["X"]
    assert "no X; `layer` can be 'raw'" in refusal(path)


def test_anndata_before_0_7(tmp_path):
    def frame(prefix, count):
        return np.array([(name, 1.5) for name in names(prefix, count)], [("i", "S5"), ("x", "f4")])

    raw = sp.csr_matrix(counts(genes=55))
    with h5py.File(tmp_path / "old.h5ad", "w") as file:
        file.update({"X": counts(), "obs": frame("c", 60), "var": frame("g", 40)})
        file["raw.var"] = frame("g", 55)
        group = file.create_group("raw.X")
        group.update({"data": raw.data, "indices": raw.indices, "indptr": raw.indptr})
        group.attrs.update({"h5sparse_format": "csr", "h5sparse_shape": raw.shape})
    Transcript(tmp_path / "old.h5ad").check(counts())
    Transcript(tmp_path / "old.h5ad", layer="raw").check(counts(genes=55))


@pytest.mark.parametrize("form", ["fixed", "categorical", "old categorical", "nullable", "numbers"])
def test_forms_of_names(tmp_path, form):
    path = write_h5ad(tmp_path / "names.h5ad", counts(5000, 3))
    expected = names("é", 5000)
    text = np.array(expected, h5py.string_dtype())
    codes = np.append(np.arange(4999, 0, -1), -1)
    with h5py.File(path, "r+") as file:
        obs = file["obs"]
        obs.attrs["_index"] = "barcode"
        if form == "fixed":
            obs["barcode"] = np.array([name.encode() for name in expected])
        elif form == "numbers":
            obs["barcode"], expected = np.arange(5000), names("", 5000)
        elif form == "nullable":
            obs["barcode/values"], obs["barcode/mask"] = text, codes < 0
        elif form == "categorical":
            obs["barcode/codes"], obs["barcode/categories"] = codes, text[::-1]
        else:
            obs["barcode"], obs["__categories/barcode"] = codes, text[::-1]
            obs["barcode"].attrs["categories"] = obs["__categories/barcode"].ref
    if form not in ("fixed", "numbers"):
        expected[-1] = "NA"
    assert Transcript(path).cells == expected


@pytest.mark.filterwarnings("ignore:Suffix used")
def test_repeated_genes_are_numbered_as_anndata_does(path):
    genes = list(np.random.default_rng(0).choice(["a", "a-1", "a-3", "a-1-1", "b", "b-2"], 40))
    replace(path, "var/_index", np.array(genes, "S"))
    assert Transcript(path).genes == list(anndata.utils.make_index_unique(pd.Index(genes)))


def test_tenx(tmp_path):
    values = counts()
    types = np.array([GENE, "Antibody Capture", GENE, "Peaks"] * 10)
    values[5, types == GENE] = 0
    path = write_tenx_h5(tmp_path / "new.h5", values, names("g", 40), types)
    Transcript(path).check(values[:, types == GENE], names("g", 40)[::2])
    assert "no layer 'raw'" in refusal(path, layer="raw")
    assert GENE in refusal(write_tenx_h5(path, values, names("g", 40), ["Peaks"] * 40))


def test_old_tenx(tmp_path):
    path = tmp_path / "old.h5"
    for seed, genome in enumerate(["hg19", "mm10"]):
        with h5py.File(path, "a") as file:
            write_tenx_group(file.create_group(genome), counts(seed=seed))
            file[genome]["gene_names"] = np.array(names("g", 40), "S")
        if seed == 0:
            Transcript(path).check(counts())
    assert "several genomes; choose one with `layer`: 'hg19', 'mm10'" in refusal(path)
    assert "'hg19', 'mm10'" in refusal(path, layer="GRCh38")
    Transcript(path, layer="mm10").check(counts(seed=1))


def changed(at, value):
    def change(array):
        array[at] = value
        return array

    return change


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("X/indptr", changed(0, 1), "does not start at 0"),
        ("X/indptr", changed(20, 3), "to 3 at cell 19"),
        ("X/indptr", changed(20, -3), "to -3 at cell 19"),
        ("X/indptr", changed(20, 10**6), "to 1000000 at cell 19"),
        ("X/indptr", lambda starts: np.minimum(starts, 99), "ends at 99"),
        ("X/indptr", lambda starts: starts[:-1], "60 numbers for 60 cells"),
        ("X/indices", lambda indices: indices[:-1], "numbers, but /X/data has"),
        ("X/indices", lambda indices: indices + 0.5, "does not hold integers"),
        ("X/data", lambda data: data + 1j, "does not hold real numbers"),
        ("X/data", lambda data: data.reshape(-1, 1), "2 dimensions"),
    ],
)
def test_false_claims(path, name, change, words):
    with h5py.File(path) as file:
        array = change(file[name][()])
    replace(path, name, array)
    assert words in refusal(path)


@pytest.mark.parametrize(
    ("name", "attribute", "value", "words"),
    [
        ("X", "shape", [61, 40], "60 names where the matrix has 61 cells"),
        ("X", "shape", [60, -1], "40 names where the matrix has -1 genes"),
        ("X", "shape", [60, 40, 1], "wrong size"),
        ("X", "encoding-type", "coo_matrix", "'coo_matrix'"),
        ("X", "encoding-type", 5, "not text"),
        ("var", "_index", "symbol", "/var/symbol is missing"),
    ],
)
def test_false_attributes(path, name, attribute, value, words):
    with h5py.File(path, "r+") as file:
        file[name].attrs[attribute] = value
    assert words in refusal(path)


def test_damaged_chunks(path):
    def wrong_checksum(data):
        packed = zlib.compress(data)
        return packed[:-1] + bytes([packed[-1] ^ 1])

    for pack in [wrong_checksum, lambda data: zlib.compress(data[:-4])]:
        replace(path, "X/data", counts()[counts() != 0])
        write_filtered(path, "gzip", pack)
        assert "a chunk of /X/data does not decompress" in refusal(path)


def test_truncated_and_unknown_files(path):
    path.write_bytes(path.read_bytes()[:-100])
    assert "truncated" in refusal(path)
    path.write_bytes(b"\x89HDF\r\n\x1a\n")
    assert "damaged" in refusal(path)
    with h5py.File(path, "w") as file:
        file["weights\x1b"] = [1, 2]
    assert "neither AnnData (.h5ad) nor a 10x matrix (.h5): it holds 'weights?'" in refusal(path)


def test_random_damage_never_crashes(tmp_path):
    path = write_h5ad(tmp_path / "cells.h5ad", sp.csr_matrix(counts()), "gzip")
    sound = np.frombuffer(path.read_bytes(), np.uint8)
    random = np.random.default_rng(0)
    for _ in range(40):
        damaged = sound.copy()
        damaged[random.choice(np.flatnonzero(sound)[8:], 5)] = random.integers(0, 256, 5)
        path.write_bytes(damaged.tobytes())
        done = run(TRANSCRIBE, path)
        assert done.returncode == 0 or (done.returncode == 1 and str(path) in done.stderr)


def test_an_endless_loop_in_the_library(path):
    # A heap of strings whose first object is free space of no size stalls libhdf5 1.10.
    content = bytearray(path.read_bytes())
    first_object = content.index(b"GCOL") + 16
    content[first_object : first_object + 16] = bytes(16)
    path.write_bytes(content)
    assert "damaged" in refusal(path)


def test_data_in_other_files(tmp_path, path):
    other = write_h5ad(tmp_path / "other.h5ad", counts())
    with h5py.File(path, "r+") as file:
        del file["X"]
        file["X"] = h5py.ExternalLink(other, "/X")
    assert "/X lies in another file" in refusal(path)
    replace(other, "X", external=[(tmp_path / "values", 0, h5py.h5f.UNLIMITED)])
    assert "/X lies in another file" in refusal(other)


def test_streams_are_refused(tmp_path, path):
    packed = tmp_path / "cells.h5ad.gz"
    packed.write_bytes(gzip.compress(path.read_bytes()))
    assert "inside a compressed file" in refusal(packed)
    done = run("bash", "-c", 'cat "$1" | "$0" pca -', WEIR, path)
    assert "standard input: it is an HDF5 file, which cannot be read from a stream" in done.stderr


def test_a_pass_goes_on_from_any_cell(tmp_path):
    values = counts(3000, 60)
    path = write_h5ad(tmp_path / "cells.h5ad", sp.csr_matrix(values), "gzip")
    seen = Transcript(path, stop_at=2001).check(values)
    assert "refused" in seen["stopped"]
    assert seen["digest"] == Transcript(path)["digest"]


def test_states(tmp_path):
    def weir(*words):
        return run(WEIR, *words, cwd=tmp_path)

    def values_of(*words):
        done = weir(*words, "-k", 2, "--json")
        assert done.returncode == 0, done.stderr
        return [pair["value"] for pair in json.loads(done.stdout)["pairs"]]

    parts = {"a": counts(seed=1), "b": counts(seed=2)}
    for name, part in parts.items():
        write_h5ad(tmp_path / name, counts(), layers={"counts": part})
    write_h5ad(tmp_path / "copy", sp.csr_matrix(parts["a"]), "lzf")
    expected = np.linalg.eigvalsh(np.cov(np.vstack(list(parts.values())).T))[:-3:-1]

    values_of("pca", "a", "--layer", "counts", "--save", "a.state")
    assert values_of("pca", "a", "b", "--resume", "a.state") == pytest.approx(expected)
    assert "another --layer" in weir("pca", "a", "--resume", "a.state", "--layer", "X").stderr
    values_of("pca", "copy", "--save", "copy.state")
    assert "counted twice" in weir("merge", "a.state", "copy.state", "--save", "both").stderr
