"""How often `value_error` covers the truth, and how wide it is, over seeded streams.

Usage: verdicts.py [TRIALS]. Each stream is too large for its budget, and SciPy gives the truth.
"""

import sys
from collections.abc import Callable

import numpy as np
import polars as pl
import scipy.sparse as sp
from common import WORK, print_header, print_row, weir
from scipy.sparse.linalg import eigsh

ORDER = 200_000
PAIRS = 4
Random = np.random.Generator
Stream = tuple[np.ndarray, np.ndarray, np.ndarray]


def joined(*streams: Stream) -> Stream:
    rows, columns, values = (np.concatenate(parts) for parts in zip(*streams, strict=True))
    return rows, columns, values


def shuffled(random: Random, stream: Stream) -> Stream:
    turn = random.permutation(len(stream[0]))
    return stream[0][turn], stream[1][turn], stream[2][turn]


def planted(random: Random, support: int, tail: float = 0) -> Stream:
    """Rank 8, with coordinates that fall as a power `tail` of their rank."""
    sizes = np.arange(1, support + 1)[:, None] ** -float(tail)
    vectors = np.linalg.qr(random.permuted(sizes * random.standard_normal((support, 8)), axis=0))[0]
    matrix = (vectors * 0.7 ** np.arange(8)) @ vectors.T
    rows, columns = np.tril_indices(support)
    ids = random.choice(ORDER, support, replace=False)
    return ids[rows], ids[columns], matrix[rows, columns]


def noise(random: Random, count: int, norm: float) -> Stream:
    rows, columns = random.integers(0, ORDER, (2, count))
    return rows, columns, norm * random.standard_normal(count) / np.sqrt(2 * count)


def low_rank(random: Random) -> Stream:
    return shuffled(random, planted(random, 1100, tail=random.uniform(0, 0.8)))


def noisy(random: Random) -> Stream:
    signal = planted(random, int(random.integers(50, 300)))
    return shuffled(random, joined(signal, noise(random, 800_000, random.uniform(0.5, 6))))


def power_law(random: Random) -> Stream:
    degrees = np.arange(1, ORDER + 1) ** -random.uniform(0.5, 0.9)
    rows, columns = random.choice(ORDER, (2, 800_000), p=degrees / degrees.sum())
    return rows, columns, np.ones(len(rows))


def cancelling(random: Random) -> Stream:
    rows, columns, values = noise(random, 400_000, 10 ** random.uniform(0, 3))
    signal = joined(planted(random, 100), noise(random, 1000, 0.05))
    return joined((rows, columns, values), signal, shuffled(random, (rows, columns, -values)))


def in_pieces(random: Random) -> Stream:
    rows, columns, values = planted(random, 100)
    pieces = np.tile(rows, 100), np.tile(columns, 100), np.tile(values / 100, 100)
    return shuffled(random, joined(pieces, noise(random, 600_000, random.uniform(0.5, 4))))


def judge(stream: Stream, flag_sets: list[list[str]]) -> list[list[tuple[bool, float, float]]]:
    """For each set of flags and each reported pair: covered, relative width, and vector quality."""
    rows, columns, values = stream
    lower = sp.coo_array(
        (values, (np.maximum(rows, columns), np.minimum(rows, columns))), (ORDER, ORDER)
    )
    path = WORK / "verdict.mtx"
    with path.open("wb") as file:
        file.write(b"%%MatrixMarket matrix coordinate real symmetric\n")
        file.write(f"{ORDER} {ORDER} {len(rows)}\n".encode())
        table = pl.DataFrame({"i": lower.row + 1, "j": lower.col + 1, "v": values})
        table.write_csv(file, separator=" ", include_header=False)
    truth, vectors = eigsh((lower + sp.tril(lower, -1).T).tocsr(), PAIRS + 3, which="LA", tol=1e-10)
    truth, vectors = truth[::-1], vectors[:, ::-1]
    results = []
    for flags in flag_sets:
        pairs = weir(
            "eigs", path, "-k", PAIRS, "--sparsity", 300, "--memory", "48M", *flags
        ).answer["pairs"]
        outcomes = []
        for pair, true in zip(pairs, truth, strict=False):
            if pair["status"] == "unresolved":
                continue
            # Eigenvalues within a tenth of each other do not have separate vectors to speak of.
            near = vectors[np.array(pair["indices"], int) - 1][:, abs(truth / true - 1) <= 0.1]
            quality = np.linalg.norm(pair["weights"] @ near) / pair["captured"]
            covered = abs(pair["value"] - true) <= pair["value_error"] + 1e-9 * true
            outcomes.append((covered, pair["value_error"] / true, min(1.0, float(quality))))
        results.append(outcomes)
    return results


def main(trials: int) -> None:
    families: list[Callable[[Random], Stream]] = [low_rank, noisy, power_law, cancelling, in_pieces]
    methods = {
        "auto": ["--scratch", "none"],
        "sketch": ["--method", "sketch"],
        "bits": ["--method", "sketch", "--locator", "bits"],
    }
    print_header("Stream", "Method", "Reported", "Covered", "Median width", "Worst quality")
    for family in families:
        runs = [
            judge(
                family(np.random.default_rng(seed)),
                [[*flags, "--seed", str(seed)] for flags in methods.values()],
            )
            for seed in range(trials)
        ]
        for at, method in enumerate(methods):
            outcomes = np.array([outcome for run in runs for outcome in run[at]]).reshape(-1, 3)
            figures = ["-"] * 3
            if len(outcomes) > 0:
                covered, widths, qualities = outcomes.T
                figures = [
                    f"{covered.mean():.0%}",
                    f"{np.median(widths):.1%}",
                    f"{qualities.min():.2f}",
                ]
            print_row(
                family.__name__.replace("_", " "),
                method,
                f"{len(outcomes)} of {PAIRS * trials}",
                *figures,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 25)
