"""What the benchmarks and experiments share."""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
WEIR = os.environ.get("WEIR", str(ROOT / "build" / "weir"))
WORK = Path(tempfile.gettempdir()) / "weir-bench"
PLOTS = ROOT / "docs" / "plots"
WORK.mkdir(exist_ok=True)


@dataclass
class Run:
    output: str
    seconds: float
    megabytes: float

    @property
    def answer(self) -> Any:
        return json.loads(self.output.splitlines()[-1])


def measure(command: Sequence[object]) -> Run:
    """A whole process's wall time and peak resident size."""
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        words = ["time", "-f", "%M", "-o", usage.name, *map(str, command)]
        output = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout
        return Run(output, time.perf_counter() - start, int(usage.read()) / 1024)


def weir(*arguments: object) -> Run:
    return measure([WEIR, *arguments, "--json"])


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


def ranks(count: int) -> list[object]:
    """The start of a command for that many MPI ranks, each on a core, over shared memory."""
    local = "--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo --bind-to core"
    return ["mpirun", "--allow-run-as-root", *local.split(), "-n", count, WEIR + "-mpi"]


def typical(runs: Sequence[Run]) -> Run:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def race(arguments: Sequence[object], peer: str, path: Path, turns: int) -> tuple[Run, Run, float]:
    """weir and a peer in turns, from the page cache. The ratio is the peer's time over weir's."""
    subprocess.run(["cat", *path.parent.glob(path.name)], stdout=subprocess.DEVNULL, check=True)
    script = Path(__file__).with_name("peers.py")
    pairs = [
        (measure([WEIR, *arguments]), measure([sys.executable, script, peer, path]))
        for _ in range(turns)
    ]
    ours, theirs = (typical(runs) for runs in zip(*pairs, strict=True))
    return ours, theirs, statistics.median(b.seconds / a.seconds for a, b in pairs)


def made(name: str, write: Callable[[Path], object]) -> Path:
    """A file that is written once."""
    path = WORK / name
    if not path.exists():
        write(WORK / f"draft-{name}")
        (WORK / f"draft-{name}").rename(path)
    return path


def generated(name: str, *arguments: object) -> Path:
    return made(name, lambda to: measure([WEIR, "generate", *arguments, "-o", to]))


def figure(columns: int, rows: int = 1) -> tuple[Any, Any]:
    import matplotlib.pyplot as plt

    return plt.subplots(rows, columns, figsize=(4 * columns, 3.2 * rows), layout="constrained")


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
