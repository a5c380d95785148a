from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[Any]

class Eigenpair:
    status: Literal["exact", "resolved", "unresolved"]
    rank: int | None
    value: float | None
    value_error: float | None
    captured: float
    indices: list[str]
    ids: NDArray[np.uint64]
    weights: NDArray[np.float64] | NDArray[np.complex128]
    memory_to_resolve: int

class Eigenpairs:
    method: Literal["exact", "core", "sketch"]
    entries: int
    noise_floor: float
    memory_for_exact: int
    scratch_for_exact: int
    edges: Literal["once", "both"] | None
    pairs: list[Eigenpair]
    values: NDArray[np.float64]
    vectors: NDArray[np.float64] | NDArray[np.complex128] | None
    vector_ids: NDArray[np.uint64] | None
    vector_names: list[str] | None
    scratch_bytes: int
    proved: bool
    note: str

class Components(Eigenpairs):
    rows: int
    dropped_rows: int
    total_variance: float
    ignored_columns: list[str]

class Coefficient:
    name: str
    estimate: float
    std_error: float
    t: float
    p: float

class Level:
    rows: int
    samples: int
    variance: float
    cost: float
    optimal_samples: float

class Fit:
    method: str
    target: str
    rows: int
    dropped_rows: int
    rank: int
    clusters: int
    coefficients: list[Coefficient]
    estimates: NDArray[np.float64]
    rss: float
    r2: float
    adjusted_r2: float
    residual_std_error: float
    degrees_of_freedom: float
    test_degrees_of_freedom: float
    centred_r2: bool
    f: float
    f_p: float
    condition_number: float
    divergence: float
    predicted_excess_loss: float
    levels: list[Level]
    note: str

class Session:
    threads: int
    kind: str
    complete: bool
    transposed: bool
    weights: str
    def read(self, paths: list[str], /, **options: Any) -> list[str]: ...
    def merge(self, other: Session, /) -> None: ...
    def solve(self, **options: Any) -> object: ...
    def fade(self, factor: float, /) -> None: ...
    def save(self, path: str, /) -> None: ...

def begin_eigs(**options: Any) -> Session: ...
def begin_pca(**options: Any) -> Session: ...
def begin_regress(**options: Any) -> Session: ...
def load(path: str, /, **options: Any) -> Session: ...
def push_table(
    session: Session, parts: list[tuple[_Array, list[str], list[str] | None, float]], /
) -> None: ...
def push_rows(
    session: Session,
    starts: _Array,
    columns: _Array,
    values: _Array,
    width: int,
    last_names: list[str],
    /,
) -> None: ...
def push_square(session: Session, real: _Array, imaginary: _Array | None, /) -> None: ...
def push_entries(
    session: Session,
    rows: _Array,
    columns: _Array,
    real: _Array,
    imaginary: _Array | None,
    shape: tuple[int, int] | None,
    names: list[str],
    /,
) -> None: ...
def factorize(items: list[Any], /) -> tuple[_Array, list[str]]: ...
