"""weir beside its peers, as whole processes that take turns. Usage: speed.py [--turns N] GROUP...

The inputs are made once, about 12 GB in all, in the temporary folder.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import inputs
import numpy as np
import polars as pl
from common import (
    WEIR,
    WORK,
    Run,
    generated,
    made,
    measure,
    over_sockets,
    print_header,
    print_row,
    race,
    ranks,
    typical,
    weir,
)
from inputs import as_parquet, packed, table

TURNS = 3
ROWS = 3_000_000
COLUMNS = ("Input", "weir", "Peer", "Its time and memory", "Ratio")


def shown(run: Run) -> str:
    return f"{run.seconds:.2f} s, {run.megabytes:.0f} MB"


def compare(label: str, peer: str, path: Path, command: str, *flags: object) -> tuple[Run, Run]:
    ours, theirs, ratio = race([command, path, *flags, "--json"], peer, path, TURNS)
    print_row(label, shown(ours), peer, shown(theirs), f"{ratio:.1f}")
    return ours, theirs


def matrix() -> Path:
    return inputs.planted(40_000_000)


def by_column(source: Path, to: Path) -> None:
    with source.open("rb") as file, to.open("wb") as out:
        out.write(file.readline() + file.readline())
        entries = pl.read_csv(
            source, separator=" ", has_header=False, skip_rows=2, infer_schema=False
        )
        order = [pl.nth(1).cast(pl.Int64), pl.nth(0).cast(pl.Int64)]
        entries.sort(order).write_csv(out, separator=" ", include_header=False)


def eigs() -> None:
    print_header(*COLUMNS)
    ordered = made("by-column.mtx", partial(by_column, matrix()))
    files = {
        "sorted": ordered,
        "sorted, zstd": packed(ordered, ".zst"),
        "shuffled": matrix(),
    }
    for label, path in files.items():
        ours, theirs = compare(
            f"40 M entries, {label}", "scipy_eigsh", path, "eigs", "-k", 4, "--memory", "256M"
        )
        np.testing.assert_allclose(
            [pair["value"] for pair in ours.answer["pairs"]], theirs.answer, 0.02
        )
    graph = generated("graph500.txt", "graph", "--scale", 22, "--edges", 64_000_000)
    ours, theirs = compare(
        "Graph500, 64 M edges", "polars_eigsh_exact", graph, "eigs", "-k", 10, "--tolerance", 1e-8
    )
    np.testing.assert_allclose(
        [pair["value"] for pair in ours.answer["pairs"]], theirs.answer, 1e-8
    )


def regress() -> None:
    print_header(*COLUMNS)
    jobs = [
        ("3 M x 51 CSV", "polars_gram", table(ROWS), "128M"),
        ("The same, zstd", "polars_gram", packed(table(ROWS), ".zst"), "128M"),
        ("The same, Parquet in zstd", "polars_parquet", as_parquet(table(ROWS), "zstd"), "384M"),
        (
            "The same, Parquet in Snappy",
            "polars_parquet",
            as_parquet(table(ROWS), "snappy"),
            "384M",
        ),
        ("400 k x 301 CSV", "polars_gram", table(400_000, 300), "128M"),
    ]
    for label, peer, path, memory in jobs:
        ours, theirs = compare(label, peer, path, "regress", "--no-intercept", "--memory", memory)
        np.testing.assert_allclose(
            [row["estimate"] for row in ours.answer["coefficients"]], theirs.answer, 1e-6, 1e-9
        )
    sketch = [
        "--method",
        "stacked",
        "--partitions",
        2,
        "--sketch-rows",
        10_000,
        "--sketch-nonzeros",
        1,
    ]
    compare(
        "200 k x 2001 .npy, stacked",
        "scipy_countsketch",
        table(200_000, 2000, "npy"),
        "regress",
        "--no-intercept",
        "--memory",
        "768M",
        *sketch,
    )


def models() -> None:
    print_header(*COLUMNS)
    model = ["--formula", "y ~ x1 + x2 + x3 + x4 | worker + firm + year", "--cluster", "firm"]
    panels = {
        "10 M rows, 1 M workers, 50 k firms": inputs.panel(10_000_000),
        "2 M rows, firms in a ring of 200 regions": inputs.panel(2_000_000, 200),
    }
    for label, path in panels.items():
        ours, theirs = compare(label, "fixest", path, "regress", *model, "--memory", "256M")
        rows = ours.answer["coefficients"]
        figures = [row[name] for name in ("estimate", "std_error") for row in rows]
        np.testing.assert_allclose(figures, theirs.answer, 1e-4, 1e-6)
    words = inputs.hashed_words(1_000_000)
    ours, theirs = compare("1 M x 1 M LIBSVM", "sklearn_ridge", words, "regress", "--ridge", 10)
    np.testing.assert_allclose(ours.answer["rss"], theirs.answer, 1e-5)


def worst_quality(pairs: list[dict], path: Path) -> float:
    """Against the best vectors of the same sparsity, from the exact covariance."""
    from peers import read_mtx
    from scipy.sparse.linalg import LinearOperator, eigsh

    rows = np.load(path) if path.suffix == ".npy" else read_mtx(str(path)).astype(float)
    mean = np.asarray(rows.mean(axis=0)).ravel()
    covariance = LinearOperator(
        (len(mean),) * 2,
        lambda x: rows.T @ (rows @ x) / rows.shape[0] - mean * (mean @ x),
        dtype=float,
    )
    qualities = []
    for pair, true in zip(pairs, eigsh(covariance, len(pairs), tol=1e-6)[1].T[::-1], strict=True):
        places = [int(index.lstrip("x")) - 1 for index in pair["indices"]]
        best = np.linalg.norm(np.sort(abs(true))[-100:])
        qualities.append(
            abs(pair["weights"] @ true[places]) / np.linalg.norm(pair["weights"]) / best
        )
    return float(min(qualities))


def pca() -> None:
    print_header(*COLUMNS)
    corpus = inputs.corpus(500_000)
    jobs = [
        ("500 k documents, 100 k words, 50 M entries", corpus, "truncated_svd"),
        ("50 k x 2000 .npy", inputs.components(50_000), "incremental_pca"),
    ]
    for label, path, peer in jobs:
        ours, _ = compare(label, peer, path, "pca", "-k", 4)
        print_row(
            f"({ours.answer['method']}, quality {worst_quality(ours.answer['pairs'], path):.3f})",
            *[""] * 4,
        )


def factors() -> None:
    print_header(*COLUMNS)
    pairs = generated("graph500-small.txt", "graph", "--scale", 20, "--edges", 32_000_000)
    sides = ["--left", WORK / "u.npy", "--right", WORK / "v.npy"]
    recipe = ["--normalize", "--log1p", "--variable", 2000, "--scale", "--clip", 10]
    scores = ["--scores", WORK / "s.npy"]
    jobs = [
        ("SVD of 32 M pairs", "polars_svds", pairs, ["svd", "-k", 20, *sides], 1e-9),
        (
            "200 k cells",
            "scanpy_pca",
            inputs.cells(200_000),
            ["pca", "-k", 50, *recipe, *scores],
            1e-4,
        ),
    ]
    for label, peer, path, words, tolerance in jobs:
        ours, theirs = compare(label, peer, path, *words)
        np.testing.assert_allclose(
            [pair["value"] for pair in ours.answer["pairs"]], theirs.answer, tolerance
        )


def streams() -> None:
    few = table(20_000)
    binary = inputs.converted(matrix())
    eigen = ["eigs", "-k", 4, "--memory", "256M"]
    long_job = ["regress", *[table(ROWS)] * 4, "--threads", 1, "--json"]
    jobs: dict[str, Callable[[], Run]] = {
        "eigs, file": lambda: weir(*eigen, matrix()),
        "eigs, pipe": lambda: measure(
            ["sh", "-c", f"cat {matrix()} | {WEIR} {' '.join(map(str, eigen))} -"]
        ),
        "eigs, one producer, without scratch": lambda: over_sockets([matrix()], *eigen),
        "eigs, zstd text": lambda: weir(*eigen, packed(matrix(), ".zst")),
        "eigs, weir stream": lambda: weir(*eigen, binary),
        "regress, file": lambda: weir("regress", table(ROWS)),
        "regress, one producer": lambda: over_sockets([table(ROWS)], "regress"),
        "regress, 200 files of 20 k rows": lambda: weir("regress", *[few] * 200),
        "regress, 200 producers of 20 k rows": lambda: over_sockets([few] * 200, "regress"),
        "regress, 12 M rows, one rank": lambda: measure([*ranks(1), *long_job]),
        "regress, 12 M rows, two ranks": lambda: measure([*ranks(2), *long_job]),
    }
    for job in jobs.values():
        job()
    turns = [[job() for job in jobs.values()] for _ in range(TURNS)]
    print_header("Job", "weir")
    for label, runs in zip(jobs, zip(*turns, strict=True), strict=True):
        print_row(label, shown(typical(runs)))


def python() -> None:
    import weir as module
    from sklearn.linear_model import LinearRegression

    features = np.random.default_rng(0).standard_normal((5_000_000, 50))
    y = features.sum(axis=1) + np.random.default_rng(1).standard_normal(len(features))
    batches = [(features[at : at + 1000], y[at : at + 1000]) for at in range(0, len(y), 1000)]
    jobs: dict[str, Callable[[], object]] = {
        "`weir regress` on the 3 M x 51 CSV": lambda: weir("regress", table(ROWS)),
        "`weir.regress` on the same": lambda: module.regress(table(ROWS)),
        "`weir.regress` on a 5 M x 50 array": lambda: module.regress(features, y),
        "The same in batches of 1,000 rows": lambda: module.regress(batches),
        "`LinearRegression().fit`": lambda: LinearRegression().fit(features, y),
        "`numpy.linalg.lstsq`": lambda: np.linalg.lstsq(features, y),
    }

    def seconds(job: Callable[[], object]) -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    turns = [[seconds(job) for job in jobs.values()] for _ in range(TURNS)]
    print_header("Job", "Time")
    for label, times in zip(jobs, zip(*turns, strict=True), strict=True):
        print_row(label, f"{statistics.median(times):.2f} s")


if __name__ == "__main__":
    groups = {
        group.__name__: group for group in (eigs, regress, models, pca, factors, streams, python)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=TURNS)
    parser.add_argument("groups", nargs="+", choices=groups)
    arguments = parser.parse_args()
    TURNS = arguments.turns
    for name in arguments.groups:
        groups[name]()
