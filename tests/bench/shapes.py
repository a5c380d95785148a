"""weir beside a peer on inputs of many shapes, each at three sizes, with default options.

Usage: shapes.py [--turns N] [WORD...], where the words pick rows of the table.
"""

import argparse
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import inputs
from common import WORK, print_header, print_row, race, weir
from inputs import Maker, packed, table

TOP = ("-k", 4)
ORIGIN = ("--no-intercept",)


@dataclass
class Shape:
    label: str
    make: Maker
    usual: int
    peer: str
    flags: Sequence[object] = ()


SHAPES = {
    "eigs": [
        Shape("Power-law edges", inputs.edges, 1_000_000, "polars_eigsh", TOP),
        Shape("Named vertices", inputs.named_edges, 1_000_000, "polars_eigsh", TOP),
        Shape("Pattern", inputs.pattern, 1_000_000, "scipy_eigsh", TOP),
        Shape("Both triangles, 17 digits", inputs.both_triangles, 1_000_000, "scipy_eigsh", TOP),
        Shape("Complex", inputs.hermitian, 500_000, "scipy_eigsh", TOP),
        Shape("Dense .mtx", inputs.dense_text, 1_000_000, "scipy_eigsh", TOP),
        Shape("Dense .npy", inputs.dense_square, 2_500_000, "scipy_eigsh", TOP),
        Shape("gzip", lambda n: packed(inputs.planted(n), ".gz"), 1_000_000, "scipy_eigsh", TOP),
    ],
    "regress": [
        Shape("3 columns, 17 digits", inputs.long_digits, 1_000_000, "polars_gram", ORIGIN),
        Shape("3,001 columns", partial(table, columns=3000), 4000, "polars_gram", ORIGIN),
        Shape("Exponents", inputs.exponents, 200_000, "polars_gram", ORIGIN),
        Shape("Quoted numbers", inputs.all_quoted, 200_000, "polars_gram", ORIGIN),
        Shape("Categoricals", inputs.categoricals, 500_000, "polars_dummies"),
        Shape(
            "Quoted text, not used",
            inputs.memos,
            500_000,
            "polars_gram",
            (*ORIGIN, "--features", "column_0,column_1,column_2"),
        ),
        Shape("Dates", inputs.dated, 500_000, "polars_gram", ORIGIN),
        Shape("Missing values", inputs.gaps, 200_000, "polars_gram", ORIGIN),
        Shape("An aliased column", inputs.aliased, 50_000, "polars_gram", ORIGIN),
        Shape("gzip", lambda n: packed(table(n), ".gz"), 100_000, "polars_gram", ORIGIN),
        Shape("Small files", inputs.small_files, 500, "polars_gram", ORIGIN),
        Shape(
            "Small gzip files",
            partial(inputs.small_files, suffix=".gz"),
            500,
            "polars_gram",
            ORIGIN,
        ),
        Shape(".npy", partial(table, suffix="npy"), 200_000, "numpy_gram", ORIGIN),
        Shape(".npy by column, 4 bytes", inputs.by_column, 200_000, "numpy_gram", ORIGIN),
        Shape("LIBSVM", inputs.sparse_rows, 100_000, "sklearn_svmlight", ORIGIN),
    ],
    "pca": [
        Shape("51 columns", table, 100_000, "polars_covariance", TOP),
        Shape("2,000 columns, .npy", inputs.components, 5000, "truncated_svd", TOP),
        Shape("Word counts", inputs.corpus, 50_000, "truncated_svd", TOP),
        Shape("LIBSVM", inputs.sparse_rows, 100_000, "truncated_svd", TOP),
    ],
    "predict": [Shape("51 columns", table, 100_000, "polars_scores")],
    "transform": [Shape("51 columns", table, 100_000, "polars_scores", ("-k", 1))],
    "convert": [Shape("CSV to CSV", table, 100_000, "polars_copy")],
}


def check_agreement(ours: Any, theirs: Any, peer: str) -> None:
    if "pairs" in ours and peer != "truncated_svd":  # It does not centre.
        assert math.isclose(ours["pairs"][0]["value"], theirs[0], rel_tol=0.03)
    if "coefficients" in ours and ours["rows"] > len(ours["coefficients"]):
        assert math.isclose(ours["coefficients"][-1]["estimate"], theirs[-1], abs_tol=1e-6)


def cell(command: str, shape: Shape, count: int, turns: int) -> str:
    path = shape.make(count)
    files = sorted(path.parent.glob(path.name))
    arguments = [*files, *shape.flags, "--json"]
    if command in ("predict", "transform"):
        state = WORK / "shapes.state"
        weir("regress" if command == "predict" else "pca", table(1000), "--save", state)
        arguments = [state, path, *shape.flags, "-o", "/dev/null"]
    if command == "convert":
        arguments = [path, "/dev/null", "--to", "csv"]
    ours, theirs, ratio = race([command, *arguments], shape.peer, path, turns)
    if ours.output:
        check_agreement(ours.answer, theirs.answer, shape.peer)
    return f"{ours.seconds:.2f} / {theirs.seconds:.2f} = {ratio:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1)
    parser.add_argument("words", nargs="*")
    given = parser.parse_args()
    print_header("Command", "Input", "Peer", "Usual count", "Tiny", "Usual", "Ten times")
    for name, shapes in SHAPES.items():
        for each in shapes:
            if given.words and not any(word in f"{name} {each.label}" for word in given.words):
                continue
            counts = (max(each.usual // 1000, 2), each.usual, 10 * each.usual)
            cells = [cell(name, each, count, given.turns) for count in counts]
            print_row(name, each.label, each.peer, f"{each.usual:,}", *cells)
