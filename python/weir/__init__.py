"""Eigenvectors, SVD, PCA and least squares, in one pass and bounded memory.

The estimators for scikit-learn are in `weir.estimators`.
"""

from typing import Any, overload

from ._results import (
    Coefficient,
    Components,
    Eigenpair,
    Eigenpairs,
    Fit,
    Groups,
    Level,
    Triplet,
    Triplets,
    WaldTest,
)
from ._sketches import EigenSketch, PcaSketch, RegressionSketch, SvdSketch, load
from ._sketches import run as _run

__all__ = [
    "Coefficient",
    "Components",
    "EigenSketch",
    "Eigenpair",
    "Eigenpairs",
    "Fit",
    "Groups",
    "Level",
    "PcaSketch",
    "RegressionSketch",
    "SvdSketch",
    "Triplet",
    "Triplets",
    "WaldTest",
    "eigs",
    "load",
    "pca",
    "regress",
    "svd",
]


def eigs(data: Any = None, k: int | None = None, **options: Any) -> Eigenpairs:
    """The top eigenpairs of a symmetric or Hermitian matrix, with the options of `weir eigs`."""
    return _run("eigs", Eigenpairs, data, {"k": k, **options})[0]


def svd(data: Any = None, k: int = 6, **options: Any) -> Triplets:
    """The top singular triplets of a matrix of any shape, with the options of `weir svd`."""
    return _run("svd", Triplets, data, {"k": k, **options})[0]


def pca(data: Any = None, k: int = 6, **options: Any) -> Components:
    """Principal components of rows, whole or sparse, with the options of `weir pca`."""
    return _run("pca", Components, data, {"k": k, **options})[0]


@overload
def regress(
    data: Any = None, y: Any = None, *, formula: str | None = None, **options: Any
) -> Fit: ...
@overload
def regress(
    data: Any = None, y: Any = None, *, formula: list[str] | tuple[str, ...], **options: Any
) -> list[Fit]: ...
def regress(
    data: Any = None, y: Any = None, *, formula: Any = None, **options: Any
) -> Fit | list[Fit]:
    """The least-squares fit of `y` or of a column of `data`, with the command's options.

    A list of formulas gives a list of fits, from one pass.
    """
    table = options.pop("table", None)
    problem = data if y is None else (data, y)
    fits = _run("regress", Fit, problem, {"formula": formula, **options}, table)
    return fits[0] if formula is None or isinstance(formula, str) else fits
