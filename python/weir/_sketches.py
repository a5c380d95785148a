"""Sketches that take data a piece at a time, merge and pickle."""

import os
import warnings
from typing import Any, Generic, Literal, TypeVar, cast

from . import _core
from ._inputs import feed

Path = str | os.PathLike[str]
Sparsity = int | Literal["all"]
Pairs = TypeVar("Pairs", bound=_core.Eigenpairs)
AnySketch = TypeVar("AnySketch", bound="Sketch")


class Sketch:
    """Its state is the one that the `weir` command saves and reads."""

    def __init__(self, session: _core.Session, threads: int) -> None:
        self._session = session
        session.threads = threads

    def update(self: AnySketch, data: Any, **reading: Any) -> AnySketch:
        """Adds a path, an array, a sparse matrix, a data frame, or an iterable of those.

        The keywords say how to read files. A file that the sketch has read before goes on
        where it stopped.
        """
        feed(self._session, data, reading)
        return self

    def merge(self: AnySketch, other: "Sketch") -> AnySketch:
        """Adds the data behind another sketch that has the same options."""
        self._session.merge(other._session)
        return self

    def fade(self: AnySketch, factor: float) -> AnySketch:
        """Multiplies the weight of all data so far."""
        if not 0 < factor <= 1:
            raise ValueError("the factor must be above 0 and at most 1")
        self._session.fade(factor)
        return self

    def save(self, path: Path) -> None:
        self._session.save(os.fspath(path))

    @property
    def complete(self) -> bool:
        """False if some input failed or was interrupted."""
        return self._session.complete

    def _solve(self, **options: Any) -> object:
        if not self.complete:
            warnings.warn("some input was not read to its end", stacklevel=3)
        return self._session.solve(**options)


class _PairSketch(Sketch, Generic[Pairs]):
    def solve(
        self,
        k: int = 6,
        *,
        sparsity: Sparsity = 100,
        which: str = "largest",
        tolerance: float | None = None,
        vectors: bool = False,
    ) -> Pairs:
        """With `vectors`, the result has the whole eigenvectors as the columns of an array."""
        solved = self._solve(
            k=k, sparsity=sparsity, which=which, tolerance=tolerance, vectors=vectors
        )
        result = cast(Pairs, solved)
        if result.note:
            warnings.warn(result.note, stacklevel=2)
        return result


class EigenSketch(_PairSketch[_core.Eigenpairs]):
    """A symmetric or Hermitian matrix, as the sum of all that it is given.

    A data frame is an edge list. Options: memory, scratch, scratch_limit, method, locator, edges,
    symmetrize, skew, seed.
    """

    def __init__(self, *, threads: int = 0, **options: Any) -> None:
        super().__init__(_core.begin_eigs(**options), threads)


class PcaSketch(_PairSketch[_core.Components]):
    """The covariance of rows.

    Options: memory, method, center, scale, features, normalize, log1p, samples, seed.
    """

    def __init__(self, *, threads: int = 0, **options: Any) -> None:
        super().__init__(_core.begin_pca(**options), threads)


class RegressionSketch(Sketch):
    """A least-squares problem, from tables or from tuples (X, y).

    Options: memory, target, features, weights, cluster, intercept, method, partitions,
    sketch_rows, partition_by, sketch_nonzeros, sketch, levels, samples, antithetic, reuse, seed.
    With `weights="weight"`, tuples are (X, y, weight).
    """

    def __init__(self, *, threads: int = 0, **options: Any) -> None:
        super().__init__(_core.begin_regress(**options), threads)

    def solve(self, *, ridge: float = 0.0) -> _core.Fit:
        return cast(_core.Fit, self._solve(ridge=ridge))


def load(path: Path, **options: Any) -> Sketch:
    """A sketch from a state file. Options: scratch, scratch_limit."""
    session = _core.load(os.fspath(path), **options)
    kinds: dict[str, type[Sketch]] = {
        "eigs": EigenSketch,
        "pca": PcaSketch,
        "regress": RegressionSketch,
    }
    sketch = object.__new__(kinds[session.kind])
    sketch._session = session
    return sketch
