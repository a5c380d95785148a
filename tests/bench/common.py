"""What the benchmarks and experiments share."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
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
