"""Checks at scale. Usage: scale.py streams | scale.py budgets CGROUP | scale.py billion CGROUP

`streams` sends each command more than 50 GB through a pipe. `budgets` runs jobs that fill their
budget in a child of CGROUP, a folder of the memory controller, whose limit is that budget.
`billion` solves a graph of a billion edges there in 1G, and checks its residuals with SciPy.
"""

import json
import math
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import inputs
import numpy as np
import polars as pl
import scipy.sparse as sp
from common import WEIR, WORK, Run, measure, print_header, print_row, weir

LEAST_BYTES = 50e9


@inputs.maker("csv")
def narrow(n: int, random: np.random.Generator, to: Path) -> None:
    x = random.integers(1000, 9999, n)
    y = 3 * x + random.integers(10_000, 20_000, n)
    pl.DataFrame([x, y]).write_csv(to, include_header=False)


def peak_megabytes(process: subprocess.Popen[bytes]) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def stream(
    block: Path, records: int, past_32_bits: bool, *arguments: object, end: bytes = b""
) -> tuple[int, str, str]:
    """Sends the block again and again. Returns how often, the output and the messages."""
    size = block.stat().st_size
    times = math.ceil(max(LEAST_BYTES / size, past_32_bits * 2**32 / records) / 5 + 0.01) * 5
    pipe = subprocess.PIPE
    process = subprocess.Popen([WEIR, *map(str, arguments)], stdin=pipe, stdout=pipe, stderr=pipe)
    assert process.stdin
    marks, peaks = [time.perf_counter()], []
    with block.open("rb") as file:
        for turn in range(1, times + 1):
            sent = 0
            while sent < size:
                sent += os.sendfile(process.stdin.fileno(), file.fileno(), sent, size - sent)
            if turn % (times // 5) == 0:
                marks.append(time.perf_counter())
                peaks.append(peak_megabytes(process))
    output, messages = process.communicate(end)
    assert process.returncode == (1 if end else 0), messages
    fifths = ", ".join(f"{seconds:.0f}" for seconds in np.diff(marks))
    memory = f"{peaks[0]:.0f}, {peaks[-1]:.0f}"
    print_row(arguments[0], f"{times * size / 1e9:.0f}", f"{times * records:,}", fifths, memory)
    return times, output.decode(), messages.decode()


def first_value(answer: Any) -> Any:
    return answer["pairs"][0]["value"]


def streams() -> None:
    print_header(
        "Command", "GB", "Records", "Seconds for each fifth", "MB after the first and last"
    )
    edges = inputs.edges(10_000_000)
    times, output, _ = stream(
        edges, 10_000_000, True, "eigs", "-", "-k", 1, "--memory=256M", "--scratch=none", "--json"
    )
    answer = json.loads(output)
    assert answer["entries"] == times * 10_000_000
    exact = times * first_value(weir("eigs", edges, "-k", 1, "--memory", "2G").answer)
    assert abs(first_value(answer) - exact) <= answer["pairs"][0]["value_error"], (answer, exact)

    rows = narrow(1_000_000)
    state = WORK / "scale.state"
    times, _, messages = stream(
        rows, 1_000_000, True, "regress", "-", "--save", state, end=b"1,bad\n"
    )
    assert f"line {times * 1_000_000 + 1}:" in messages
    fit, once = weir("solve", f"{state}.partial").answer, weir("regress", rows).answer
    assert fit["rows"] == times * 1_000_000
    assert math.isclose(fit["rss"], times * once["rss"], rel_tol=1e-10)

    times, output, _ = stream(rows, 1_000_000, True, "pca", "-", "--json")
    assert json.loads(output)["rows"] == times * 1_000_000
    assert math.isclose(
        first_value(json.loads(output)), first_value(weir("pca", rows).answer), rel_tol=2e-6
    )

    wide = inputs.table(100_000)
    for fitting, applying in (("regress", "predict"), ("pca", "transform")):
        weir(fitting, wide, "--save", state)
        stream(wide, 100_000, False, applying, state, "-", "-o", "/dev/null")
    stream(wide, 100_000, False, "convert", "-", "/dev/null", "--to", "weir")

    source = f"{WEIR} generate regression --rows 62500000 --columns 99 --format npy"
    run = measure(["sh", "-c", f"{source} | {WEIR} info - --json"])
    assert run.answer["records"] == 62_500_000
    print_row(
        "generate, info", 50, "62,500,000", f"{run.seconds:.0f} in all", f"{run.megabytes:.0f}"
    )


def capped(parent: Path, budget: int, source: str, job: str) -> Run:
    """Runs a job on generated data in a control group, whose limit covers the page cache too."""
    limit = "memory.max" if (parent / "cgroup.controllers").exists() else "memory.limit_in_bytes"
    group = parent / "weir-budget"
    group.mkdir()
    try:
        (group / limit).write_text(str(budget << 20))
        inside = f"echo $$ > {group}/cgroup.procs; exec {WEIR} {job} - --memory {budget}M --json"
        usage = WORK / "usage"
        timed = f"/usr/bin/time -f %M -o {usage} sh -ec {shlex.quote(inside)}"
        run = measure(["sh", "-c", f"{WEIR} generate {source} | {timed}"])
        # The cap leaves out libraries that another process has loaded, and this does not.
        run.megabytes = int(usage.read_text()) / 1024
        assert run.megabytes <= budget, (job, budget, run.megabytes)
        return run
    finally:
        group.rmdir()


def billion(parent: Path, scale: int = 26, edges: int = 10**9, budget: int = 1024) -> None:
    source, path = f"graph --scale {scale} --edges {edges}", WORK / "billion.npy"
    run = capped(parent, budget, source, f"eigs -k 4 --tolerance 1e-8 --vectors {path}")
    pairs = run.answer["pairs"]
    print(
        f"{run.seconds:.0f} s, {run.megabytes:.0f} MB, {run.answer['scratch_bytes'] / 1e9:.1f} GB"
    )
    print([(pair["status"], pair["value"], pair["value_error"]) for pair in pairs], flush=True)

    ids = pl.read_csv(path.with_suffix(".ids.txt"), has_header=False).to_numpy()[:, 0]
    vectors = np.zeros((1 << scale, len(pairs)))
    vectors[ids] = np.load(path)
    images = np.zeros_like(vectors)
    again = subprocess.Popen([WEIR, "generate", *source.split()], stdout=subprocess.PIPE)
    assert again.stdout
    seen = 0
    while text := again.stdout.read(1 << 30) + again.stdout.readline():
        ends = pl.read_csv(text, separator=" ", has_header=False, columns=[0, 1]).to_numpy()
        half = sp.coo_array((np.ones(len(ends)), ends.T), (1 << scale,) * 2)
        images += half @ vectors
        images += half.T @ vectors
        seen += len(ends)
    assert seen == edges == run.answer["entries"]
    values = np.array([pair["value"] for pair in pairs])
    residuals = np.linalg.norm(images - vectors * values, axis=0) / values
    overlap = abs(vectors.T @ vectors - np.eye(len(pairs))).max()
    print(f"{len(ids):,} rows; relative residuals {residuals}; orthonormal to {overlap:.1e}")
    assert residuals.max() < 2e-8


def budgets(parent: Path) -> None:
    megabytes = (64, 128, 512, 2048, 8192)
    print_header("Job", *[f"{budget}M" for budget in megabytes])
    for job, source in {
        "eigs -k 1": lambda mb: f"graph --scale {mb.bit_length() + 11} --edges {mb * 60_000}",
        "eigs --scratch none": lambda mb: (
            f"--order {mb * 2000} --noise 30 --noise-entries {mb * 15_000} --format weir"
        ),
        "eigs --method sketch": lambda mb: "--noise 1",
        "pca": lambda mb: f"corpus --documents {min(mb * 400, 250_000)}",
        "pca --method sketch": lambda mb: "corpus --documents 20000",
        "regress": lambda mb: (
            f"regression --format npy --rows 10000 --columns {min(int(110 * mb**0.5), 6000)}"
        ),
        "regress --method stacked": lambda mb: "regression --format npy --rows 50000 --columns 500",
    }.items():
        runs = [capped(parent, budget, source(budget), job) for budget in megabytes]
        print_row(job, *[f"{run.megabytes:.0f}" for run in runs])


if __name__ == "__main__":
    if sys.argv[1] == "streams":
        streams()
    else:
        {"budgets": budgets, "billion": billion}[sys.argv[1]](Path(sys.argv[2]))
