"""Sketches that take data a piece at a time, merge and pickle."""

import os
import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Generic, Literal, TypeVar

from . import _core
from ._inputs import feed, settings
from ._results import Components, Eigenpairs, Fit, Floats, Triplets

Path = str | os.PathLike[str]
Sparsity = int | Literal["all"]
Answer = TypeVar("Answer", Eigenpairs, Components, Triplets, Fit)
Pairs = TypeVar("Pairs", Eigenpairs, Components, Triplets)
AnySketch = TypeVar("AnySketch", bound="Sketch")


def _warn_of(answer: Answer) -> Answer:
    if not answer.complete:
        warnings.warn("some input was not read to its end", stacklevel=4)
    elif answer.note:
        warnings.warn(answer.note, stacklevel=4)
    return answer


def _arrays_wanted(answer: type[Answer], options: dict[str, Any]) -> tuple[bool, bool]:
    """Takes the keywords for whole vectors and for scores out of the options."""
    names = {Fit: [], Triplets: ["vectors", "left", "right"]}.get(answer, ["vectors"])
    asked = [bool(options.pop(name, False)) for name in names]
    return any(asked), answer is Components and bool(options.pop("scores", False))


def run(
    kind: str, answer: type[Answer], data: Any, options: dict[str, Any], table: Path | None = None
) -> list[Answer]:
    """One whole pass, as the command of that kind makes it."""
    if table is not None:
        _core.require_table_path(os.fspath(table))
    vectors, scores = _arrays_wanted(answer, options)
    on_answer: Callable[[Answer], object] | None = options.pop("on_answer", None)
    take = None if on_answer is None else lambda fields: on_answer(answer(fields))
    session = _core.begin_pass(kind, settings(options), vectors, scores, take)
    if data is None:
        session.read([])
    feed(session, [] if data is None else data)
    answers = list(map(answer, session.finish("" if table is None else os.fspath(table))))
    return list(map(_warn_of, answers))


class Sketch:
    """Its state is the one that the `weir` command saves and reads.

    Its keywords are the command's options for the sketch, and `memory`, `threads` and `scratch`.
    """

    kind: ClassVar[str]

    def __init__(self, **options: Any) -> None:
        self._session = _core.begin_sketch(self.kind, settings(options))

    def update(self: AnySketch, data: Any, **reading: Any) -> AnySketch:
        """Adds a path, an array, a sparse matrix, a table, or an iterable of those.

        The keywords say how to read it. A file that the sketch has read before goes on
        where it stopped.
        """
        self._session.set_reading(settings(reading))
        feed(self._session, data)
        return self

    def merge(self: AnySketch, other: "Sketch") -> AnySketch:
        """Adds the data behind another sketch that has the same options."""
        self._session.merge(other._session)
        return self

    def fade(self: AnySketch, factor: float) -> AnySketch:
        """Multiplies the weight of all data so far."""
        self._session.fade(factor)
        return self

    def save(self, path: Path) -> None:
        self._session.save(os.fspath(path))

    @property
    def complete(self) -> bool:
        """False if some input failed or was interrupted."""
        return self._session.complete

    def _solve(self, answer: type[Answer], **options: Any) -> Answer:
        vectors, scores = _arrays_wanted(answer, options)
        return _warn_of(answer(self._session.solve(settings(options), vectors, scores)))

    def _score(self, data: Any, reading: dict[str, Any], **solving: Any) -> Floats:
        self._session.set_reading({})
        scores = _core.Scores(self._session, settings(solving), settings(reading))
        feed(self._session, data, scores)
        if scores.undefined_rows:
            warnings.warn(f"the fit cannot estimate {scores.undefined_rows} rows", stacklevel=3)
        return scores.values


class _PairSketch(Sketch, Generic[Pairs]):
    _answer: type[Pairs]

    def solve(self, k: int | None = None, **options: Any) -> Pairs:
        """The top `k` pairs, six by default. The keywords are the command's.

        With `vectors=True`, the result has the whole vectors as the columns of an array.
        """
        return self._solve(self._answer, k=k, **options)


class EigenSketch(_PairSketch[Eigenpairs]):
    """A symmetric or Hermitian matrix, as the sum of all that it is given.

    A table is an edge list or a square matrix.
    """

    kind = "eigs"
    _answer = Eigenpairs


class SvdSketch(_PairSketch[Triplets]):
    """A matrix of any shape. Arrays, sparse ones too, are stacked, and edge lists add up."""

    kind = "svd"
    _answer = Triplets


class PcaSketch(_PairSketch[Components]):
    """The covariance of rows. With `keep_rows=True`, `solve` can give their `scores`."""

    kind = "pca"
    _answer = Components

    def transform(
        self,
        data: Any,
        k: int = 6,
        *,
        sparsity: Sparsity | None = None,
        which: str = "largest",
        **reading: Any,
    ) -> Floats:
        """The scores of new rows, on whole components unless `sparsity` is given.

        An unresolved component has a column of NaN.
        """
        return self._score(data, reading, k=k, sparsity=sparsity, which=which)


class RegressionSketch(Sketch):
    """A least-squares problem, from tables or from tuples (X, y).

    With `weights="weight"`, tuples are (X, y, weight).
    """

    kind = "regress"

    def solve(self, *, ridge: float = 0.0, **options: Any) -> Fit:
        """The further keywords are `confidence`, `test` and `covariance`."""
        return self._solve(Fit, ridge=ridge, **options)

    def predict(self, data: Any, *, ridge: float = 0.0, **reading: Any) -> Floats:
        """The fitted values of new rows, with NaN where there is none."""
        fitted = self._score(data, reading, ridge=ridge)
        return fitted[:, 0] if fitted.shape[1] == 1 else fitted


def load(path: Path, **options: Any) -> Sketch:
    """A sketch from a state file. Options: memory, threads, scratch, scratch_limit."""
    session = _core.load(os.fspath(path), settings(options))
    kinds: list[type[Sketch]] = [EigenSketch, SvdSketch, PcaSketch, RegressionSketch]
    sketch = object.__new__(next(each for each in kinds if each.kind == session.kind))
    sketch._session = session
    return sketch
