"""Top sparse eigenvectors and least squares, in one pass and bounded memory.

The estimators for scikit-learn are in `weir.estimators`.
"""

from typing import Any

from ._results import Coefficient, Components, Eigenpair, Eigenpairs, Fit, Level
from ._sketches import EigenSketch, PcaSketch, RegressionSketch, load
from ._sketches import run as _run

__all__ = [
    "Coefficient",
    "Components",
    "EigenSketch",
    "Eigenpair",
    "Eigenpairs",
    "Fit",
    "Level",
    "PcaSketch",
    "RegressionSketch",
    "eigs",
    "load",
    "pca",
    "regress",
]


def eigs(data: Any = None, k: int = 6, **options: Any) -> Eigenpairs:
    """The top eigenpairs of a symmetric or Hermitian matrix, with the options of `weir eigs`."""
    return _run("eigs", Eigenpairs, data, {"k": k, **options})


def pca(data: Any = None, k: int = 6, **options: Any) -> Components:
    """Sparse principal components of rows, with the options of `weir pca`."""
    return _run("pca", Components, data, {"k": k, **options})


def regress(data: Any = None, y: Any = None, **options: Any) -> Fit:
    """The least-squares fit of `y` or of a column of `data`, with the command's options."""
    return _run("regress", Fit, data if y is None else (data, y), options)
