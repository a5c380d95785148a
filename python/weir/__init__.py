"""Top sparse eigenvectors and least squares, in one pass and bounded memory.

The estimators for scikit-learn are in `weir.estimators`.
"""

from typing import Any

from ._core import Coefficient, Components, Eigenpair, Eigenpairs, Fit, Level
from ._sketches import EigenSketch, PcaSketch, RegressionSketch, load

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

_READING = (
    "format",
    "header",
    "separator",
    "decimal",
    "dates",
    "categorical",
    "na",
    "unweighted",
    "vertices",
)
_SOLVING = ("sparsity", "which", "tolerance", "vectors")


def _take(names: tuple[str, ...], options: dict[str, Any]) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def eigs(data: Any, k: int = 6, **options: Any) -> Eigenpairs:
    """The top eigenpairs of a symmetric or Hermitian matrix.

    It takes the keywords of `EigenSketch`, and of its `update` and `solve`.
    """
    reading, solving = _take(_READING, options), _take(_SOLVING, options)
    return EigenSketch(**options).update(data, **reading).solve(k, **solving)


def pca(data: Any, k: int = 6, **options: Any) -> Components:
    """Sparse principal components of rows.

    It takes the keywords of `PcaSketch`, and of its `update` and `solve`.
    """
    reading, solving = _take(_READING, options), _take(_SOLVING, options)
    return PcaSketch(**options).update(data, **reading).solve(k, **solving)


def regress(data: Any, y: Any = None, *, ridge: float = 0.0, **options: Any) -> Fit:
    """The least-squares fit of `y`, or of a column of `data`; see `RegressionSketch`."""
    reading = _take(_READING, options)
    rows = data if y is None else (data, y)
    return RegressionSketch(**options).update(rows, **reading).solve(ridge=ridge)
