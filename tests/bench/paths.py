"""Every command and format through every compression and interface, at three sizes.

Beside each is `weir info` on the same file, which only decompresses and parses. The tables show
the largest size, and all times go to paths.csv in the benchmarks' folder.

Usage: paths.py [COMMAND...]
"""

import csv
import shlex
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import inputs
import weir as module
from common import WEIR, WORK, made, measure, over_sockets, print_header, print_row, ranks, weir
from inputs import Maker, converted, packed, table

SIZES = {"tiny": 0.001, "usual": 1, "ten times": 10}
SUFFIXES = ["", *inputs.COMPRESSORS]
ANALYSES = ("eigs", "pca", "regress")


def bag_of_words(n: int) -> Path:
    def write(to: Path) -> None:
        _, sizes, entries = inputs.corpus(n).read_text().split("\n", 2)
        to.write_text(sizes.replace(" ", "\n") + "\n" + entries)

    return made(f"docword.{n}.txt", write)


# Each usual count gives about 4 MB.
FORMATS: dict[str, tuple[Maker, int]] = {
    "mtx": (inputs.both_triangles, 130_000),
    "edges": (inputs.edges, 330_000),
    "square npy": (inputs.dense_square, 500_000),
    "entries weir": (lambda n: converted(inputs.edges(n), "--format", "edges"), 330_000),
    "csv": (table, 8000),
    "table npy": (partial(table, suffix="npy"), 10_000),
    "table weir": (lambda n: converted(table(n)), 10_000),
    "libsvm": (inputs.sparse_rows, 18_000),
    "uci": (bag_of_words, 3000),
}
JOBS = {
    "eigs": ["mtx", "edges", "square npy", "entries weir"],
    "pca": ["csv", "table npy", "table weir", "libsvm", "uci"],
    "regress": ["csv", "table npy", "table weir", "libsvm"],
    "predict": ["csv"],
    "transform": ["csv"],
    "convert": ["csv", "mtx"],
}


def words(command: str, source: object, form: str) -> list[object]:
    reading = ["--format", form.split()[-1]]
    if command == "convert":
        return [command, source, "/dev/null", "--to", "weir", *reading]
    if command in ANALYSES:
        return [command, source, *reading]
    return [command, WORK / f"{command}.state", source, "-o", "/dev/null", *reading]


def in_python(command: str, path: Path, form: str) -> float:
    start = time.perf_counter()
    getattr(module, command)(path, format=form.split()[-1])
    return time.perf_counter() - start


def interfaces(command: str, path: Path, form: str) -> dict[str, Callable[[], float]]:
    piped = f"cat {path} | " + shlex.join(map(str, [WEIR, *words(command, "-", form)]))
    ways: dict[str, Callable[[], float]] = {
        "info": lambda: measure([WEIR, "info", path, "--format", form.split()[-1]]).seconds,
        "file": lambda: measure([WEIR, *words(command, path, form)]).seconds,
        "pipe": lambda: measure(["sh", "-c", piped]).seconds,
    }
    if command in ANALYSES:
        ways["socket"] = lambda: over_sockets([path], command, "--format", form.split()[-1]).seconds
        ways["Python"] = partial(in_python, command, path, form)
        ways["MPI"] = lambda: measure([*ranks(2), *words(command, path, form)]).seconds
    return ways


def main() -> None:
    weir("regress", table(1000), "--save", WORK / "predict.state")
    weir("pca", table(1000), "--save", WORK / "transform.state")
    jobs = [(command, form) for command, forms in JOBS.items() for form in forms]
    jobs = [job for job in jobs if job[0] in (sys.argv[1:] or JOBS)]
    times = {}
    for (command, form), size, suffix in product(jobs, SIZES, SUFFIXES):
        make, usual = FORMATS[form]
        path = packed(make(int(usual * SIZES[size])), suffix)
        path.read_bytes()
        for way, run in interfaces(command, path, form).items():
            times[command, form, size, suffix, way] = run()
    with (WORK / "paths.csv").open("w") as file:
        csv.writer(file).writerows((*key, seconds) for key, seconds in times.items())

    def shown(*key: str) -> str:
        return f"{1000 * times[key]:.0f}" if key in times else ""

    print_header("Command", "Format", "Tiny", "Usual", "Ten times", *inputs.COMPRESSORS)
    for job in jobs:
        cases = [(size, "") for size in SIZES] + [("ten times", suffix) for suffix in SUFFIXES[1:]]
        print_row(
            *job,
            *[f"{shown(*job, *case, 'file')} ({shown(*job, *case, 'info')})" for case in cases],
        )
    ways = ("file", "pipe", "socket", "Python", "MPI")
    print_header("Command", "Format", *ways)
    for job in jobs:
        cells = [[shown(*job, "ten times", suffix, way) for suffix in ("", ".gz")] for way in ways]
        print_row(*job, *[", ".join(filter(None, cell)) for cell in cells])


if __name__ == "__main__":
    main()
