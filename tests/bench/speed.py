"""weir beside its peers, as whole processes that take turns. Usage: speed.py [--turns N] GROUP...

The inputs are made once, about 12 GB in all, in the temporary folder.
"""

import argparse
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from common import WEIR, WORK, Run, generated, made, measure, print_header, print_row, weir

TURNS = 3
COLUMNS = ("Input", "weir", "Peer", "Its time and memory", "Ratio")


def typical(runs: Sequence[Run]) -> Run:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def shown(run: Run) -> str:
    return f"{run.seconds:.2f} s, {run.megabytes:.0f} MB"


def race(label: str, peer: str, path: Path, command: str, *flags: object) -> tuple[Run, Run]:
    for file in path.parent.glob(path.name):
        subprocess.run(["cat", file], stdout=subprocess.DEVNULL, check=True)
    script = Path(__file__).with_name("peers.py")
    inputs = sorted(path.parent.glob(path.name))
    turns = [
        (weir(command, *inputs, *flags), measure([sys.executable, script, peer, path]))
        for _ in range(TURNS)
    ]
    ours, theirs = (typical(runs) for runs in zip(*turns, strict=True))
    ratio = statistics.median(b.seconds / a.seconds for a, b in turns)
    print_row(label, shown(ours), peer, shown(theirs), f"{ratio:.1f}")
    return ours, theirs


def piped(path: Path, tool: str, suffix: str) -> Path:
    return made(path.name + suffix, lambda to: measure(["sh", "-c", f"{tool} < {path} > {to}"]))


def matrix(name: str = "planted.mtx", entries: str = "4e7", *flags: object) -> Path:
    return generated(name, "--order", "2^22", "--noise", 1, "--noise-entries", entries, *flags)


def table(rows: int = 3_000_000, columns: int = 50, suffix: str = "csv") -> Path:
    return generated(
        f"table-{rows}-{columns}.{suffix}", "regression", "--rows", rows, "--columns", columns
    )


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
    inputs = {
        "sorted": ordered,
        "sorted, zstd": piped(ordered, "zstd -T0", ".zst"),
        "shuffled": matrix(),
    }
    for label, path in inputs.items():
        ours, theirs = race(
            f"40 M entries, {label}", "scipy_eigsh", path, "eigs", "-k", 4, "--memory", "256M"
        )
        np.testing.assert_allclose(
            [pair["value"] for pair in ours.answer["pairs"]], theirs.answer, 0.02
        )


def full_digits(to: Path) -> None:
    pl.DataFrame(np.random.default_rng(0).standard_normal((10_000_000, 4))).write_csv(to)


def regress() -> None:
    print_header(*COLUMNS)
    inputs = {
        "3 M x 51 CSV": table(),
        "The same, zstd": piped(table(), "zstd -T0", ".zst"),
        "10 M x 4 CSV, 17 digits": made("digits.csv", full_digits),
        "400 k x 301 CSV": table(400_000, 300),
    }
    for label, path in inputs.items():
        ours, theirs = race(
            label, "polars_gram", path, "regress", "--no-intercept", "--memory", "128M"
        )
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
    race(
        "200 k x 2001 .npy, stacked",
        "scipy_countsketch",
        table(200_000, 2000, "npy"),
        "regress",
        "--no-intercept",
        "--memory",
        "768M",
        *sketch,
    )


def dense_table(to: Path) -> None:
    random = np.random.default_rng(0)
    rows = random.standard_normal((50_000, 2000))
    for component in range(4):
        loadings = random.standard_normal(50) * 0.8**component
        rows[:, 50 * component : 50 * component + 50] += np.outer(
            random.standard_normal(len(rows)), loadings
        )
    with to.open("wb") as file:
        np.save(file, rows)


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
    corpus = generated("corpus.mtx", "corpus", "--documents", 500_000, "--words", 100_000)
    jobs = [
        ("500 k documents, 100 k words, 50 M entries", corpus, "gensim_lsi"),
        ("50 k x 2000 .npy", made("dense.npy", dense_table), "incremental_pca"),
    ]
    for label, path, one_pass in jobs:
        race(label, one_pass, path, "pca", "-k", 4)
        ours, _ = race(label, "truncated_svd", path, "pca", "-k", 4)
        print_row(
            f"({ours.answer['method']}, quality {worst_quality(ours.answer['pairs'], path):.3f})",
            *[""] * 4,
        )


def over_sockets(parts: list[Path], *arguments: object) -> Run:
    """Each part comes from a producer of its own, all at once. They use sendfile, since copying
    would take much of the processor that weir shares with them here."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()

    def produce(part: Path) -> None:
        for _ in range(2000):
            with socket.socket() as connection, part.open("rb") as file:
                if connection.connect_ex(address) == 0:
                    connection.sendfile(file)
                    return
            time.sleep(0.005)

    with ThreadPoolExecutor(len(parts)) as producers:
        producers.map(produce, parts)
        return weir(*arguments, "--listen", address[1], "--connections", len(parts))


def streams() -> None:
    few = table(20_000)
    binary = made(
        "planted.weir", lambda to: measure([WEIR, "convert", matrix(), to, "--to", "weir"])
    )
    eigen = ["eigs", "-k", 4, "--memory", "256M"]
    loopback = [
        "--mca",
        "pml",
        "ob1",
        "--mca",
        "btl",
        "self,vader",
        "--mca",
        "oob_tcp_if_include",
        "lo",
    ]
    ranks = ["mpirun", "--allow-run-as-root", *loopback, "--bind-to", "core", "-n"]
    long_job = ["regress", *[table()] * 4, "--threads", 1, "--json"]
    jobs: dict[str, Callable[[], Run]] = {
        "eigs, file": lambda: weir(*eigen, matrix()),
        "eigs, pipe": lambda: measure(
            ["sh", "-c", f"cat {matrix()} | {WEIR} {' '.join(map(str, eigen))} -"]
        ),
        "eigs, one producer": lambda: over_sockets([matrix()], *eigen),
        "eigs, zstd text": lambda: weir(*eigen, piped(matrix(), "zstd -T0", ".zst")),
        "eigs, weir stream": lambda: weir(*eigen, binary),
        "regress, file": lambda: weir("regress", table()),
        "regress, one producer": lambda: over_sockets([table()], "regress"),
        "regress, 200 files of 20 k rows": lambda: weir("regress", *[few] * 200),
        "regress, 200 producers of 20 k rows": lambda: over_sockets([few] * 200, "regress"),
        "regress, 12 M rows, one rank": lambda: measure([*ranks, 1, WEIR + "-mpi", *long_job]),
        "regress, 12 M rows, two ranks": lambda: measure([*ranks, 2, WEIR + "-mpi", *long_job]),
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
        "`weir regress` on the 3 M x 51 CSV": lambda: weir("regress", table()),
        "`weir.regress` on the same": lambda: module.regress(table()),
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


def shapes() -> None:
    """Inputs that nothing was tuned to."""
    import scipy.io
    import scipy.sparse as sp
    from sklearn.datasets import dump_svmlight_file

    random = np.random.default_rng(0)

    def power_law(to: Path, prefix: str | None = None) -> None:
        ends = (500_000 * random.random((3_000_000, 2)) ** 3).astype(int)
        edges = pl.DataFrame(ends).select(
            pl.all() if prefix is None else pl.all().cast(pl.String).str.replace("^", prefix)
        )
        edges.write_csv(to, separator=" ", include_header=False)

    def with_text(to: Path) -> None:
        numbers = pl.DataFrame(random.standard_normal((2_000_000, 6)).round(4), list("abcdey"))
        text = {
            f"group{size}": pl.Series(random.integers(0, size, len(numbers)))
            .cast(pl.String)
            .str.replace("^", "level, ")
            for size in (5, 60)
        }
        pl.DataFrame(text).hstack(numbers).write_csv(to)

    def hermitian(to: Path) -> None:
        half = sp.random_array((100_000, 100_000), density=1e-4, dtype=complex, rng=random)
        with to.open("wb") as file:
            scipy.io.mmwrite(file, half + half.conj().T, symmetry="hermitian")

    def dense(to: Path) -> None:
        factors = random.standard_normal((1500, 20))
        with to.open("wb") as file:
            np.save(file, factors @ factors.T)

    def svmlight(to: Path) -> None:
        rows = sp.csr_matrix(sp.random_array((300_000, 500), density=0.04, rng=random))
        dump_svmlight_file(rows, random.standard_normal(300_000), str(to))

    def exponents(to: Path) -> None:
        pl.DataFrame(random.standard_normal((1_000_000, 20))).write_csv(
            to, float_scientific=True, float_precision=8
        )

    small = matrix("small.mtx", "4e6")
    for number in range(2000):
        generated(f"shard-{number}.csv", "regression", "--rows", 200, "--seed", number)
    print_header(*COLUMNS)
    for label, peer, path, command in [
        ("5,000 entries", "scipy_eigsh", generated("tiny.mtx", "--order", 1000), "eigs"),
        ("4 M entries, gzip", "scipy_eigsh", piped(small, "gzip -1", ".gz"), "eigs"),
        ("4 M entries, xz", "scipy_eigsh", piped(small, "xz -0 -T0", ".xz"), "eigs"),
        ("4 M entries, bzip2", "scipy_eigsh", piped(small, "bzip2", ".bz2"), "eigs"),
        ("Power law, 3 M edges", "polars_eigsh", made("power.txt", power_law), "eigs"),
        (
            "The same with names",
            "polars_eigsh",
            made("names.txt", partial(power_law, prefix="user_")),
            "eigs",
        ),
        ("Hermitian, 1 M entries", "scipy_eigsh", made("hermitian.mtx", hermitian), "eigs"),
        ("Dense 1500 x 1500 .npy", "scipy_eigsh", made("square.npy", dense), "eigs"),
        ("200 x 11 CSV", "polars_gram", WORK / "shard-0.csv", "regress"),
        ("2,000 such files", "polars_gram", WORK / "shard-*.csv", "regress"),
        ("400 k x 51 CSV, gzip", "polars_gram", piped(table(400_000), "gzip -1", ".gz"), "regress"),
        ("1 M x 20 CSV, exponents", "polars_gram", made("exponents.csv", exponents), "regress"),
        ("2 M rows, quoted categoricals", "polars_dummies", made("text.csv", with_text), "regress"),
        ("10 k x 3001 CSV", "polars_gram", table(10_000, 3000), "regress"),
        ("2 M x 51 .npy", "numpy_gram", table(2_000_000, 50, "npy"), "regress"),
        ("300 k x 500 LIBSVM, 4% full", "sklearn_svmlight", made("rows.svm", svmlight), "regress"),
    ]:
        race(label, peer, path, command, *(["-k", 4] if command == "eigs" else []))


if __name__ == "__main__":
    groups = {group.__name__: group for group in (eigs, regress, pca, streams, python, shapes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=TURNS)
    parser.add_argument("groups", nargs="+", choices=groups)
    arguments = parser.parse_args()
    TURNS = arguments.turns
    for name in arguments.groups:
        groups[name]()
