"""The partition and multilevel papers' experiments on real tables. Writes docs/plots.

Usage: regression_experiments.py LABEL=FILE... Each FILE is a CSV of numbers with the target last.
It needs the Python module.
"""

import sys
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import weir
from common import PLOTS, figure, print_header, print_row

TRIALS = 12


@dataclass
class Problem:
    """The papers' model on a real design: y = X β + noise, with the rows in random order."""

    label: str
    design: np.ndarray
    signal: np.ndarray
    noise: float

    @staticmethod
    def load(argument: str) -> "Problem":
        label, path = argument.split("=", 1)
        table = (
            pd.read_csv(path, header=None, low_memory=False)
            .apply(pd.to_numeric, errors="coerce")
            .dropna()
            .to_numpy(float)
        )
        table = np.random.default_rng(0).permutation(table)
        # The formulas need partitions of full rank, so nearly constant columns are left out.
        common = (table != np.median(table, axis=0)).sum(axis=0)[:-1] >= max(400, len(table) // 100)
        design = np.c_[np.ones(len(table)), table[:, :-1][:, common]]
        fit = weir.regress(design, table[:, -1], intercept=False)
        design = design[:, ~np.isnan(fit.estimates)]
        return Problem(
            label, design, design @ fit.estimates[~np.isnan(fit.estimates)], fit.residual_std_error
        )

    @property
    def width(self) -> int:
        return int(self.design.shape[1])

    def trial(self, seed: int, **options: Any) -> tuple[float, weir.Fit, float]:
        """The excess loss over the exact fit, the fit, and the seconds for sketching."""
        y = self.signal + self.noise * np.random.default_rng(seed).standard_normal(len(self.signal))
        start = time.perf_counter()
        sketch = weir.RegressionSketch(intercept=False, seed=seed, **options).update(
            (self.design, y)
        )
        seconds = time.perf_counter() - start
        fit = sketch.solve()
        loss = np.sum((self.design @ np.nan_to_num(fit.estimates) - self.signal) ** 2)
        return loss - self.noise**2 * self.width, fit, seconds


def advantage_of(design: np.ndarray, count: int) -> float:
    """From the closed forms with the exact D, since the two differ by less than trials vary."""
    rows, width = design.shape
    grams = np.array([part.T @ part for part in np.array_split(np.linalg.qr(design)[0], count)])
    if np.linalg.matrix_rank(grams).min() < width:
        return np.nan
    divergence = np.trace(np.linalg.inv(grams), axis1=1, axis2=2).sum() / count**2
    gain = ((rows - width) * width - (rows - count * width) * divergence) / (
        count * (2 * width - 1)
    )
    return float(gain - (divergence - width))


def partitions(problems: list[Problem]) -> None:
    plots = {name: figure(1) for name in ("excess", "advantage", "time")}
    excess, advantage, timing = (axes for _, axes in plots.values())
    print_header("Data", "Rows", "Columns used", "Measured / predicted excess")
    for problem in problems:
        rows, width = problem.design.shape
        size = 3 * width
        counts = [k for k in 2 ** np.arange(11) if rows / k >= 1.3 * width]
        points = []
        for k in counts:
            fits = [
                problem.trial(seed, method="partitioned", partitions=k, sketch_rows=size)
                for seed in range(TRIALS * (8 if width < 20 else 1))
            ]
            if any(fit.method != "partitioned" for _, fit, _ in fits):
                break
            measured, predicted = np.mean(
                [(loss, fit.predicted_excess_loss) for loss, fit, _ in fits], axis=0
            )
            points.append((predicted / problem.noise**2, measured / problem.noise**2))
        used = counts[: len(points)]
        excess.loglog(*np.transpose(points), "o", label=problem.label)
        agreement = np.mean([measured / predicted for predicted, measured in points])
        print_row(problem.label, rows, width, f"{agreement:.2f}")
        # One of the k machines, with the papers' Gaussian sketch of its own rows.
        parts = [
            Problem("", problem.design[: rows // k], problem.signal[: rows // k], problem.noise)
            for k in used
        ]
        seconds = [
            part.trial(0, method="stacked", partitions=1, sketch_rows=size, sketch="gaussian")[2]
            for part in parts
        ]
        timing.loglog(used, seconds, "o-", label=problem.label)
    excess.axline((10, 10), (100, 100), color="grey", linewidth=1)
    excess.set(xlabel="predicted excess loss / σ²", ylabel="measured, for each k")
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (500_000, 10))
    for label, design in [
        *((each.label, each.design) for each in problems),
        ("random signs", signs),
    ]:
        counts = [k for k in 2 ** np.arange(10) if len(design) / k >= 4 * design.shape[1]]
        gains = [advantage_of(design, k) for k in counts]
        print(
            label,
            "advantage",
            dict(zip(map(int, counts), np.round(gains, 3).tolist(), strict=True)),
        )
        advantage.semilogx(counts, gains, "o-", label=label)
    advantage.axhline(0, color="grey", linewidth=1)
    advantage.set_yscale("symlog", linthresh=0.1)
    advantage.set(xlabel="partitions k", ylabel="advantage over averaged / σ²")
    timing.set(xlabel="partitions k", ylabel="seconds to sketch one partition")
    for name, (plot, axes) in plots.items():
        axes.legend(fontsize="small")
        plot.savefig(PLOTS / f"regress-{name}.png", dpi=80)


def multilevel(problems: list[Problem]) -> None:
    plot, (slopes, costs) = figure(2)
    print_header("Data", "Antithetic slope", "Plain slope", "Cost against averaging")
    for number, whole in enumerate(problems):
        problem = Problem(whole.label, whole.design[:10_000], whole.signal[:10_000], whole.noise)
        fitted = []
        for antithetic in (False, True):
            levels = problem.trial(
                0, method="multilevel", levels=5, samples=40, antithetic=antithetic
            )[1].levels
            variances = np.array([level.variance for level in levels]) / problem.noise**2
            slopes.semilogy(
                variances,
                "o-" if antithetic else "x:",
                color=f"C{number}",
                label=problem.label if antithetic else None,
            )
            fitted.append(np.polyfit(range(4), np.log2(variances[2:]), 1)[0])
        # Cost times variance at the optimal allocation, against one sketch of the finest size.
        rows, width = problem.design.shape
        work = np.cumsum(np.sqrt(variances * [level.cost for level in levels])) ** 2
        plain = np.array(
            [
                (rows - width) * width / (level.rows - width - 1) * level.rows * width**2
                for level in levels
            ]
        )
        costs.plot(work / plain, "o-", label=problem.label)
        print_row(
            problem.label, f"{fitted[1]:.2f}", f"{fitted[0]:.2f}", f"{work[-1] / plain[-1]:.1f}"
        )
    slopes.set(xlabel="level; dotted without antithetic pairs", ylabel="variance / σ²")
    costs.set(xlabel="finest level", ylabel="cost of multilevel / plain averaging")
    slopes.legend(fontsize="small")
    plot.savefig(PLOTS / "regress-multilevel.png", dpi=80)


if __name__ == "__main__":
    loaded = [Problem.load(argument) for argument in sys.argv[1:]]
    partitions(loaded)
    multilevel(loaded)
