from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[Any]
_Settings = dict[str, str | list[str]]

class Intake:
    def read(self, paths: list[str], /) -> None: ...

class Session(Intake):
    kind: str
    complete: bool
    def option(self, name: str, /) -> str: ...
    def notices(self) -> list[str]: ...
    def set_reading(self, settings: _Settings, /) -> None: ...
    def merge(self, other: Session, /) -> None: ...
    def solve(self, settings: _Settings, vectors: bool, scores: bool, /) -> dict[str, Any]: ...
    def finish(self, table: str, /) -> list[dict[str, Any]]: ...
    def fade(self, factor: float, /) -> None: ...
    def save(self, path: str, /) -> None: ...

class Scores(Intake):
    values: NDArray[np.float64]
    undefined_rows: int
    def __init__(self, session: Session, solving: _Settings, reading: _Settings, /) -> None: ...

def begin_sketch(kind: str, settings: _Settings, /) -> Session: ...
def begin_pass(
    kind: str,
    settings: _Settings,
    vectors: bool,
    scores: bool,
    on_answer: Callable[[dict[str, Any]], object] | None,
    /,
) -> Session: ...
def load(path: str, settings: _Settings, /) -> Session: ...
def require_table_path(path: str, /) -> None: ...
def push_table(intake: Intake, parts: list[tuple[_Array, str]], /) -> None: ...
def push_rows(
    intake: Intake,
    starts: _Array,
    columns: _Array,
    values: _Array,
    width: int,
    last_names: list[str],
    /,
) -> None: ...
def push_sparse_cells(
    intake: Intake,
    starts: _Array,
    columns: _Array,
    values: _Array,
    genes: list[str],
    cells: list[str],
    /,
) -> None: ...
def push_dense_cells(
    intake: Intake, values: _Array, genes: list[str], cells: list[str], /
) -> None: ...
def layer_to_read(intake: Intake, /) -> str | None: ...
def push_square(intake: Intake, real: _Array, imaginary: _Array | None, /) -> None: ...
def push_entries(
    intake: Intake,
    rows: _Array,
    columns: _Array,
    real: _Array,
    imaginary: _Array | None,
    shape: tuple[int, int],
    /,
) -> None: ...
def push_arrow(intake: Intake, stream: object, beside: list[tuple[_Array, str]], /) -> None: ...
