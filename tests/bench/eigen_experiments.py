"""The MAM* paper's experiments at order 2^27, through the sketch alone. Writes docs/plots."""

from collections import defaultdict
from itertools import product

import numpy as np
from common import PLOTS, WEIR, WORK, figure, measure, weir

MATRIX, TRUTH, STATE = (WORK / name for name in ("paper.mtx", "paper.csv", "paper.state"))
KINDS = list(product(["shared", "disjoint"], ["exponential", "linear"]))


def generate(*flags: object) -> None:
    measure([WEIR, "generate", *flags, "-o", MATRIX, "--truth", TRUTH])


def worst_error(*flags: object) -> float:
    """Over the top four vectors, under the best sign. An unresolved pair counts as 1."""
    truth: dict[int, dict[str, float]] = defaultdict(dict)
    for line in TRUTH.read_text().splitlines()[1:]:
        number, _, index, weight = line.split(",")
        truth[int(number)][index] = float(weight)
    errors = []
    for number, pair in enumerate(
        weir("eigs", MATRIX, "-k", 4, "--method", "sketch", *flags).answer["pairs"], 1
    ):
        found = dict(zip(pair["indices"], pair["weights"], strict=True))
        both = np.array(
            [[found.get(index, 0), truth[number].get(index, 0)] for index in found | truth[number]]
        )
        errors.append(min(np.linalg.norm(both @ [1, sign]) for sign in (1, -1)))
    return float(max(errors))


def sweeps() -> None:
    ranks, sparsities, budgets = [20, 30, 40, 50], [30, 50, 75, 100], [48, 64, 128, 256, 512, 1024]
    plot, axes = figure(3, 2)
    for support, decay in KINDS:
        errors: list[list[list[float]]] = [[], [], []]
        settings = [
            [(["--rank", rank], []) for rank in ranks],
            [(["--sparsity", size], ["--sparsity", size]) for size in sparsities],
            [([], ["--memory", f"{budget}M"]) for budget in budgets],
        ]
        for sweep, points in zip(errors, settings, strict=True):
            for problem, flags in points:
                generate("--support", support, "--decay", decay, *problem)
                sweep.append([worst_error(*flags), worst_error(*flags, "--no-refit")])
        print(support, decay, "by rank:", [f"{both[0]:.1e}" for both in errors[0]], flush=True)
        for column, (values, sweep) in enumerate(
            zip([ranks, sparsities, budgets], errors, strict=True)
        ):
            for row in range(2):
                axes[row, column].semilogy(
                    values, np.array(sweep)[:, row], "o-", label=f"{support}, {decay}"
                )
    for column, name in enumerate(
        ["rank", "sparsity", "--memory in M, which sets the sketch size"]
    ):
        axes[1, column].set_xlabel(name)
    for row, name in enumerate(["with the refit", "without"]):
        axes[row, 0].set_ylabel(f"worst error, {name}")
        axes[row, 2].set_xscale("log", base=2)
    axes[0, 0].legend(fontsize="small")
    plot.savefig(PLOTS / "eigs-error.png", dpi=80)


def noise_and_time() -> None:
    plot, (left, right) = figure(2)
    norms = np.geomspace(1e-3, 10, 9)
    for decay in ["exponential", "linear"]:
        errors = []
        for norm in norms:
            generate(
                "--decay",
                decay,
                "--noise",
                norm,
                "--noise-kind",
                "rank-one",
                "--noise-entries",
                "1.25e7",
            )
            errors.append(worst_error())
        left.loglog(norms, errors, "o-", label=decay)
    left.set(xlabel="norm of rank-one noise on 5,000 rows", ylabel="worst error")
    left.legend()
    for locator, powers in [
        ("energy", [20, 27, 40, 62]),
        ("bits", [20, 27, 40, 62]),
        ("scan", [20, 22, 24, 27]),
    ]:
        seconds = []
        for power in powers:
            generate("--order", f"2^{power}")
            weir("eigs", MATRIX, "--method", "sketch", "--locator", locator, "--save", STATE)
            seconds.append(weir("solve", STATE, "-k", 4).seconds)
        print(locator, dict(zip(powers, np.round(seconds, 2).tolist(), strict=True)))
        right.semilogy(powers, seconds, "o-", label=locator)
    right.set(xlabel="log2 of the order", ylabel="seconds to load and decode")
    right.legend()
    plot.savefig(PLOTS / "eigs-noise-time.png", dpi=80)


if __name__ == "__main__":
    sweeps()
    noise_and_time()
