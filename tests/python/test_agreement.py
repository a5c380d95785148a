"""The same data and options give the same whole answer, however they reach weir."""

import gzip
import json
import os
import pickle
import subprocess
from functools import reduce

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse as sp
import weir

SKETCHES = {
    "eigs": weir.EigenSketch,
    "pca": weir.PcaSketch,
    "regress": weir.RegressionSketch,
    "svd": weir.SvdSketch,
}
SOLVING = {"k", "which", "sparsity", "ridge"}
# These describe the input or the rounding, and not the data.
INCIDENTAL = {"entries", "edges", "reciprocal_pairs", "self_loops", "value_error", "target"}
# Only some formats declare a width.
INCIDENTAL |= {"columns"}


def command(*words):
    done = subprocess.run([os.environ["WEIR"], *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) if done.stdout else None


def flags(options):
    for name, value in options.items():
        if isinstance(value, bool):
            yield f"--{name}" if value else f"--no-{name}"
        else:
            yield "-k" if name == "k" else f"--{name}"
            yield ",".join(value) if isinstance(value, list) else value


def as_json(answer, like):
    """Python's result, with the fields that the JSON has."""
    if isinstance(like, dict):
        return {name: as_json(getattr(answer, name), part) for name, part in like.items()}
    if isinstance(like, list):
        assert len(answer) == len(like)
        return list(map(as_json, answer, like))
    return None if like is None and (answer is None or not np.isfinite(answer)) else answer


def by_position(answer, names, label):
    """Formats name the same column differently, and Matrix Market counts rows from 1."""
    answer = {name: part for name, part in answer.items() if name not in INCIDENTAL}
    for pair in answer.get("pairs", []):
        pair.pop("value_error")
        for listed in filter(None, [pair.get("right", pair), pair.get("sparse")]):
            listed["indices"] = [names.index(index) for index in listed["indices"]]
        if left := pair.get("left"):
            left["indices"] = [int(index) - label.endswith(".mtx") for index in left["indices"]]
    for row in answer.get("coefficients", []):
        row["name"] = -1 if row["name"] == "(intercept)" else names.index(row["name"])
    return answer


def assert_same(found, expected, where):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), where
        for name in expected:
            assert_same(found[name], expected[name], f"{where} {name}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for one, other in zip(found, expected, strict=True):
            assert_same(one, other, where)
    else:
        assert found == pytest.approx(expected, rel=1e-7, abs=1e-9), where


def check_all(kind, options, forms, folder, random):
    """`forms` maps a label to the names of its columns, and to what makes it from a part."""
    expected = None
    for label, (names, make, whole, cut) in forms.items():
        named = {
            name: [names[at] for at in value] if name == "features" else value
            for name, value in options.items()
        }
        solving = {name: value for name, value in named.items() if name in SOLVING}
        sketching = {name: value for name, value in named.items() if name not in SOLVING}
        data = make(whole, folder / f"whole-{label}")
        parts = [make(part, folder / f"{at}-{label}") for at, part in enumerate(cut)]
        # Left vectors follow the order of the rows.
        if kind != "svd":
            parts = [parts[at] for at in random.permutation(len(parts))]
        answers = {}
        if isinstance(data, os.PathLike):
            answers["command"] = command(kind, data, "--json", *flags(named))
            answers["files"] = command(kind, *parts, "--json", *flags(named))
            states = [f"{part}.state" for part in parts]
            for part, state in zip(parts, states, strict=True):
                command(kind, part, "--save", state, "--json", *flags(named))
            command("merge", *states, "--save", folder / "all.state")
            answers["merge"] = command("solve", folder / "all.state", "--json", *flags(solving))
            answers["resume"] = command(
                kind, *parts, "--resume", states[0], "--json", *flags(solving)
            )
        if expected is None:
            like = json.loads(json.dumps(answers["command"]))
            like = {name: part for name, part in like.items() if name not in INCIDENTAL}
            expected = by_position(json.loads(json.dumps(like)), names, label)
        sketches = [SKETCHES[kind](**sketching).update(part) for part in parts]
        merged = reduce(lambda a, b: a.merge(pickle.loads(pickle.dumps(b))), sketches)
        answers["function"] = as_json(getattr(weir, kind)(data, **named), like)
        answers["sketches"] = as_json(merged.solve(**solving), like)
        for way, answer in answers.items():
            assert_same(by_position(answer, names, label), expected, f"{label} by {way}:")


def written(write):
    def make(part, path):
        write(part, path)
        return path

    return make


def as_frame(rows):
    return pd.DataFrame(rows, columns=[f"c{at}" for at in range(rows.shape[1])])


def write_weir(rows, path):
    as_frame(rows).to_csv(f"{path}.csv", index=False)
    command("convert", f"{path}.csv", path)


def write_libsvm(rows, path, labelled):
    with gzip.open(path, "wt") as file:
        for row in rows.tolist():
            label = row.pop() if labelled else 0
            print(label, *(f"{at + 1}:{x}" for at, x in enumerate(row) if x), file=file)


def row_forms(kind, rows, random):
    width = rows.shape[1]
    header = list(as_frame(rows))
    counted = [f"x{at + 1}" for at in range(width)]
    numbers = [str(at + 1) for at in range(width)]
    forms = {
        "a.csv": (header, written(lambda x, path: as_frame(x).to_csv(path, index=False))),
        "a.tsv.gz": (header, written(lambda x, path: as_frame(x).to_csv(path, sep="\t"))),
        "a.weir": (header, written(write_weir)),
        "a.npy": (counted, written(lambda x, path: np.save(path, x))),
        "f.npy": (counted, written(lambda x, path: np.save(path, np.asfortranarray(x)))),
        "a.svm.gz": (numbers, written(lambda x, path: write_libsvm(x, path, kind == "regress"))),
        "a.mtx": (
            counted if kind == "regress" else numbers,
            written(lambda x, path: scipy.io.mmwrite(path, sp.coo_array(x), precision=17)),
        ),
        "numpy": (counted, lambda x, _: x),
        "scipy": (
            counted if kind == "regress" else [str(at) for at in range(width)],
            lambda x, _: sp.csr_array(x),
        ),
        "pandas": (header, lambda x, _: as_frame(x)),
        "polars": (header, lambda x, _: pl.from_pandas(as_frame(x)).lazy()),
        "arrow": (header, lambda x, _: pa.Table.from_pandas(as_frame(x))),
    }
    cut = np.split(rows, [random.integers(20, 100), random.integers(150, 250)])
    cuts = dict.fromkeys(forms, cut)
    if kind == "svd":
        # Its files of entries add up, where those of the other kinds are stacked.
        share = random.integers(0, 3, rows.shape)
        cuts["a.mtx"] = [rows * (share == part) for part in range(3)]
    return {label: (*form, rows, cuts[label]) for label, form in forms.items()}


@pytest.mark.parametrize(
    ("seed", "kind", "options"),
    [
        (1, "pca", {"k": 3, "sparsity": 4}),
        (2, "pca", {"k": 2, "normalize": True, "log1p": True, "features": [0, 2, 5]}),
        (3, "pca", {"k": 2, "scale": True, "which": "smallest"}),
        (4, "pca", {"k": 2, "center": False}),
        (5, "regress", {}),
        (6, "regress", {"features": [1, 2, 4], "intercept": False}),
        (7, "regress", {"ridge": 30}),
        (8, "svd", {"k": 3, "sparsity": 4}),
    ],
)
def test_rows(seed, kind, options, tmp_path):
    random = np.random.default_rng(seed)
    rows = random.gamma(2, np.arange(1, 8), (300, 7)) * (random.random((300, 7)) < 0.6)
    rows[:, -1] += rows[:, :-1] @ random.random(6)
    rows[random.integers(0, 300, 5)] = 0
    check_all(kind, options, row_forms(kind, rows, random), tmp_path, random)


@pytest.mark.parametrize(("seed", "which"), [(1, "largest"), (2, "smallest"), (3, "magnitude")])
def test_entries(seed, which, tmp_path):
    random = np.random.default_rng(seed)
    order = 60
    lower = np.tril(random.standard_normal((order, order)), -1) * (
        random.random((order, order)) < 0.3
    )
    share = random.integers(0, 3, lower.shape)
    cut = [lower * (share == part) for part in range(3)]

    def edges(half):
        listed = sp.coo_array(half)
        return pd.DataFrame({"weight": listed.data, "target": listed.col, "source": listed.row})

    def write_mtx(symmetry):
        return written(
            lambda x, path: scipy.io.mmwrite(
                path, sp.coo_array(x + x.T), precision=17, symmetry=symmetry
            )
        )

    from_0, from_1 = ([str(at + first) for at in range(order)] for first in (0, 1))
    forms = {
        "s.mtx": (from_1, write_mtx("symmetric")),
        "g.mtx": (from_1, write_mtx("general")),
        "a.npy": (from_0, written(lambda x, path: np.save(path, x + x.T))),
        "a.csv.gz": (from_0, written(lambda x, path: edges(x).to_csv(path, index=False))),
        "square.csv": (
            list(as_frame(lower)),
            written(lambda x, path: as_frame(x + x.T).set_axis(list(as_frame(x))).to_csv(path)),
        ),
        "numpy": (from_0, lambda x, _: x + x.T),
        "scipy": (from_0, lambda x, _: sp.csr_array(x + x.T)),
        "pandas": (from_0, lambda x, _: edges(x)),
        "polars": (from_0, lambda x, _: pl.from_pandas(edges(x))),
    }
    forms = {label: (*form, lower, cut) for label, form in forms.items()}
    check_all("eigs", {"k": 4, "sparsity": 5, "which": which}, forms, tmp_path, random)
