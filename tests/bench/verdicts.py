"""How often `value_error`, `rank` and `noise_floor` are right, over seeded streams.

Usage: verdicts.py [TRIALS [FAMILY...]]. SciPy gives the truth, which is kept beside each input.
"""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import scipy.io
import scipy.sparse as sp
from common import WORK, made, print_header, print_row, weir
from families import HELD_OUT, KNOWN, Family
from scipy.sparse.linalg import LinearOperator, aslinearoperator, eigsh

PAIRS = 4
TRUE_PAIRS = 14
METHODS = {
    "auto": ["--scratch", "none"],
    "sketch": ["--method", "sketch"],
    "bits": ["--method", "sketch", "--locator", "bits"],
}


def write_input(family: Family, seed: int, path: Path) -> LinearOperator:
    """Returns the matrix whose eigenpairs are wanted."""
    data = family(np.random.default_rng(seed))
    if isinstance(data, sp.csr_array):
        scipy.io.mmwrite(path, data)
        means, count = data.mean(0), data.shape[0]
        return LinearOperator(
            (len(means), len(means)),
            lambda x: (data.T @ (data @ x.ravel()) - count * means * (means @ x)) / (count - 1),
        )
    rows, columns, values = np.maximum(*data[:2]), np.minimum(*data[:2]), data[2]
    order = rows.max() + 1
    with path.open("wb") as file:
        file.write(b"%%MatrixMarket matrix coordinate real symmetric\n")
        file.write(f"{order} {order} {len(rows)}\n".encode())
        table = pl.DataFrame({"i": rows + 1, "j": columns + 1, "v": values})
        table.write_csv(file, separator=" ", include_header=False)
    lower = sp.csr_array((values, (rows, columns)), (order, order))
    return aslinearoperator(lower + sp.tril(lower, -1).T)


def problem(family: Family, seed: int) -> tuple[Path, Any]:
    name = f"verdict-{family.__name__}-{seed}"

    def write_truth(path: Path) -> None:
        matrix = write_input(family, seed, WORK / f"{name}.mtx")
        values, vectors = eigsh(matrix, TRUE_PAIRS, which="LA", tol=1e-3)
        values, vectors = values[::-1], vectors[:, ::-1]
        residuals = np.linalg.norm(matrix @ vectors - vectors * values, axis=0)
        np.savez(path, values=values, vectors=vectors.astype(np.float32), residuals=residuals)

    return WORK / f"{name}.mtx", dict(np.load(made(f"{name}.npz", write_truth)))


@dataclass
class Tally:
    asked: int = 0
    ranked: int = 0
    broken_floors: int = 0
    misses: list[float] = field(default_factory=list)  # In units of each pair's error.
    widths: list[float] = field(default_factory=list)
    qualities: list[float] = field(default_factory=list)

    def add(self, answer: Any, truth: Any) -> None:
        values = truth["values"]
        slack = truth["residuals"] + 1e-9 * abs(values).max()
        self.asked += PAIRS
        ranks = [pair["rank"] for pair in answer["pairs"] if pair.get("rank")]
        self.ranked += len(ranks)
        first_missing = min(set(range(1, PAIRS + 2)) - set(ranks)) - 1
        if first_missing < PAIRS:
            highest = answer["noise_floor"] + slack[first_missing]
            self.broken_floors += values[first_missing] > highest
        for pair in answer["pairs"]:
            if pair["status"] == "unresolved":
                continue
            distances = np.maximum(abs(pair["value"] - values) - slack, 0)
            at = pair["rank"] - 1 if pair.get("rank") else distances.argmin()
            self.misses.append(distances[at] / max(pair["value_error"], 1e-300))
            self.widths.append(pair["value_error"] / abs(values[at]))
            # Eigenvalues within a tenth, or within the error, have no separate vectors to speak of.
            near = abs(values - pair["value"]) <= max(0.1 * abs(values[at]), pair["value_error"])
            near[at] = True
            vectors = truth["vectors"][np.array(pair["indices"], int) - 1][:, near]
            quality = np.linalg.norm(pair["weights"] @ vectors) / pair["captured"]
            self.qualities.append(min(1.0, float(quality)))

    def cells(self) -> list[object]:
        if not self.misses:
            return [f"0 of {self.asked}", 0, "-", "-", "-", "-", self.broken_floors]
        return [
            f"{len(self.misses)} of {self.asked}",
            self.ranked,
            f"{np.mean(np.array(self.misses) <= 1):.1%}",
            f"{max(self.misses):.2f}",
            f"{np.median(self.widths):.1%}",
            f"{min(self.qualities):.2f}",
            self.broken_floors,
        ]


def main(trials: int, names: list[str]) -> None:
    figures = ["Reported", "Ranked", "Covered", "Worst miss", "Median width", "Worst quality"]
    print_header("Stream", "Method", *figures, "Broken floors")
    totals = {method: Tally() for method in METHODS}
    for family in KNOWN + HELD_OUT:
        if names and family.__name__ not in names:
            continue
        tallies: dict[str, Tally] = {}
        for seed in range(trials):
            path, truth = problem(family, seed)
            with path.open() as file:
                command = "eigs" if "symmetric" in file.readline() else "pca"
            for method in METHODS if command == "eigs" else ["sketch"]:
                flags = ["--sparsity", 300, "--memory", "48M", "--seed", seed, *METHODS[method]]
                answer = weir(command, path, "-k", PAIRS, *flags).answer
                tallies.setdefault(method, Tally()).add(answer, truth)
                totals[method].add(answer, truth)
        for method, tally in tallies.items():
            print_row(family.__name__.replace("_", " "), method, *tally.cells())
    for method, tally in totals.items():
        print_row("all", method, *tally.cells())


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10, sys.argv[2:])
