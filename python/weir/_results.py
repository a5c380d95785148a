"""Answers. Each has the fields of the command's JSON, also those that the JSON leaves out."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ids = NDArray[np.uint64]
Numbers = Floats | NDArray[np.complex128]


class _Record:
    def __init__(self, fields: dict[str, Any]) -> None:
        self.__dict__.update(fields)

    def _figures(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if isinstance(value, str | int | float | None) and not name.startswith("_")
        }

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self._figures().items())
        return f"{type(self).__name__}({shown})"


def _frame(rows: list[Any]) -> Any:
    import pandas as pd

    return pd.DataFrame([row._figures() for row in rows])


class _Answer(_Record):
    method: str
    complete: bool
    producers_cut_off: int
    skipped_lines: int
    note: str
    _table: str

    def __repr__(self) -> str:
        return self._table.rstrip()


class Coordinates(_Record):
    """The largest coordinates of a vector, by falling magnitude."""

    captured: float
    ids: Ids
    weights: Numbers
    _spell: Callable[[], list[str]]

    @cached_property
    def indices(self) -> list[str]:
        """The ids as the input spells them."""
        return self._spell()

    @property
    def weights_imag(self) -> Floats:
        return np.asarray(self.weights.imag, float)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "indices": self.indices, "_spell": None}

    def to_frame(self) -> Any:
        """The listed coordinates, as a pandas frame."""
        import pandas as pd

        return pd.DataFrame({"index": self.indices, "weight": self.weights})


class SparseComponent(Coordinates):
    """A unit direction with few coordinates, and the variance along it."""

    variance: float | None


class _Verdict(_Record):
    status: Literal["exact", "resolved", "unresolved"]
    rank: int | None
    value: float | None
    value_error: float | None
    repeated: bool
    memory_to_resolve: int


class Eigenpair(_Verdict, Coordinates):
    explained_variance: float | None
    sparse: SparseComponent | None = None

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        if "sparse" in fields:
            self.sparse = SparseComponent(fields["sparse"])


class Triplet(_Verdict):
    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self.left = Coordinates(fields["left"])
        self.right = Coordinates(fields["right"])


Pair = TypeVar("Pair", Eigenpair, Triplet)


class _Spectrum(_Answer, Generic[Pair]):
    entries: int
    sketch_rows: int
    noise_floor: float
    scratch_bytes: int
    memory_for_exact: int
    scratch_for_exact: int
    interrupted: bool
    pairs: list[Pair]
    _pair: type[Pair]

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__({**fields, "pairs": list(map(self._pair, fields["pairs"]))})

    @property
    def values(self) -> Floats:
        """With NaN for an unresolved pair."""
        return np.array([pair.value for pair in self.pairs], float)

    def to_frame(self) -> Any:
        """A pandas frame with a row for each pair."""
        return _frame(self.pairs)


class Eigenpairs(_Spectrum[Eigenpair]):
    subtracted_entries: int
    edges: Literal["once", "both", "simple"] | None
    operator: Literal["adjacency", "normalized", "pagerank"]
    reciprocal_pairs: int
    self_loops: int
    bipartite: bool
    proved: bool
    vectors: Numbers | None = None
    vector_ids: Ids | None = None
    vector_names: list[str] | None = None
    _pair = Eigenpair


class Triplets(_Spectrum[Triplet]):
    """With whole vectors, `A @ right` is `left * values`."""

    rows: int
    columns: int
    edge_list: bool
    ignored_columns: list[str]
    left: Floats | None = None
    left_ids: Ids | None = None
    left_names: list[str] | None = None
    right: Floats | None = None
    right_ids: Ids | None = None
    right_names: list[str] | None = None
    _pair = Triplet


class Components(Eigenpairs):
    rows: int
    dropped_rows: int
    total_variance: float
    variable_features: int
    ignored_columns: list[str]
    scores: Floats | None = None
    score_ids: Ids | None = None
    score_names: list[str] | None = None


class Coefficient(_Record):
    name: str
    estimate: float
    std_error: float
    t: float
    p: float
    ci_low: float
    ci_high: float


class Groups(_Record):
    """An absorbed effect, or a way to cluster."""

    name: str
    groups: int


class WaldTest(_Record):
    hypothesis: str
    restrictions: int
    f: float
    p: float


class Level(_Record):
    rows: int
    samples: int
    variance: float
    cost: float
    optimal_samples: float


class Fit(_Answer):
    formula: str
    target: str
    rows: int
    dropped_rows: int
    rank: int
    rss: float
    r2: float
    adjusted_r2: float
    within_r2: float
    singletons: int
    centred_r2: bool
    residual_std_error: float
    degrees_of_freedom: float
    test_degrees_of_freedom: float
    f: float
    f_p: float
    condition_number: float
    vcov: Literal["iid", "hc1", "cluster", "none"]
    confidence: float
    clusters: int
    iterations: int
    scratch_bytes: int
    refined: bool
    std_error_accuracy: float
    partitions: int
    sketch_rows: int
    divergence: float
    predicted_excess_loss: float
    levels: list[Level]
    effects: list[Groups]
    cluster_ways: list[Groups]
    tests: list[WaldTest]
    estimates: Floats  # With NaN for an aliased column, as in the covariance.
    covariance: Floats | None = None
    _list: Callable[[], list[dict[str, Any]]]

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self.levels = list(map(Level, fields["levels"]))
        self.effects = list(map(Groups, fields["effects"]))
        self.cluster_ways = list(map(Groups, fields["cluster_ways"]))
        self.tests = list(map(WaldTest, fields["tests"]))

    @cached_property
    def coefficients(self) -> list[Coefficient]:
        return list(map(Coefficient, self._list()))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "coefficients": self.coefficients, "_list": None}

    @property
    def std_errors(self) -> Floats:
        return np.array([row.std_error for row in self.coefficients], float)

    def to_frame(self) -> Any:
        """A pandas frame with a row for each coefficient."""
        return _frame(self.coefficients)
