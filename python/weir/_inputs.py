"""Hands Python's containers to the core: tables as Arrow streams, and arrays as views."""

import os
import sys
import warnings
from collections.abc import Iterable
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._anndata import push_anndata

Array = NDArray[Any]


def settings(options: dict[str, Any]) -> dict[str, str | list[str]]:
    """Keywords in the form that the core's tables of options take. None leaves the default."""
    return {name: _setting(value) for name, value in options.items() if value is not None}


def _setting(value: Any) -> str | list[str]:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if _is_path(value):
        return os.fsdecode(value)
    return list(map(str, value)) if isinstance(value, Iterable) else str(value)


def feed(session: _core.Session, data: Any, intake: _core.Intake | None = None) -> None:
    """Sends the data to `intake`, or else into the session's own sketch."""
    try:
        _feed(session, data, intake or session)
    finally:
        for notice in session.notices():
            warnings.warn(notice, stacklevel=4)


def _feed(session: _core.Session, data: Any, intake: _core.Intake) -> None:
    if _is_path(data):
        data = [data]
    if isinstance(data, list | tuple) and data and all(map(_is_path, data)):
        intake.read([os.fspath(path) for path in data])
    elif _is_instance(data, "anndata", "AnnData"):
        push_anndata(session, data, intake)
    elif isinstance(data, tuple) and session.kind == "regress" and intake is session:
        _push_problem(session, *data)
    elif session.kind == "eigs" and _is_array(data):
        _push_summand(intake, data)
    elif session.option("samples") == "columns" and (_is_table(data) or _is_array(data)):
        _push_rows(intake, (data if _is_sparse(data) else _matrix(data)).T, [])
    elif _is_table(data) or _is_array(data):
        _push_rows(intake, data, [])
    elif isinstance(data, Iterable) and not isinstance(data, bytes | dict):
        for piece in data:
            _feed(session, piece, intake)
    else:
        raise TypeError(f"cannot read a {type(data).__name__}")


def _is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def _is_instance(data: Any, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))


def _is_sparse(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


def _is_table(data: Any) -> bool:
    return (
        hasattr(type(data), "__arrow_c_stream__")
        or _is_instance(data, "pandas", "DataFrame")
        or _is_instance(data, "polars", "LazyFrame")
    )


def _is_array(data: Any) -> bool:
    if isinstance(data, list) and data and isinstance(data[0], list) and data[0]:
        return isinstance(data[0][0], Number)
    return not _is_table(data) and (_is_sparse(data) or hasattr(data, "__array__"))


def _numbers(data: Any) -> Array:
    if np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(float), np.nan)
    array = np.asarray(data)
    return array.astype(float) if array.dtype.kind == "O" else array


def _matrix(data: Any) -> Array:
    array = _numbers(data)
    if array.ndim != 2:
        raise ValueError(f"expected a matrix, not an array of shape {array.shape}")
    return array


def _arrow_stream(table: Any) -> object:
    if _is_instance(table, "pandas", "DataFrame"):
        table = _from_pandas(table)
    elif _is_instance(table, "polars", "LazyFrame"):
        table = table.collect_batches() if hasattr(table, "collect_batches") else table.collect()
    return table.__arrow_c_stream__()


def _from_pandas(frame: Any) -> Any:
    """Column by column, so that one that Arrow has no type for matters only if it is used."""
    import pyarrow as pa

    def convert(column: Any) -> Any:
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowException, TypeError):
            return pa.nulls(len(column), pa.list_(pa.null()))

    columns = [convert(column) for _, column in frame.items()]
    return pa.table(columns, names=list(map(str, frame.columns)), metadata={"pandas": "{}"})


def _push_rows(intake: _core.Intake, data: Any, beside: list[tuple[Array, str]]) -> None:
    if _is_table(data):
        _core.push_arrow(intake, _arrow_stream(data), beside)
    elif _is_sparse(data):
        joined = [data, *(values.reshape(-1, 1) for values, _ in beside)]
        rows = (sys.modules["scipy.sparse"].hstack(joined) if beside else data).tocsr()
        rows.check_format()
        names = [name for _, name in beside]
        _core.push_rows(intake, rows.indptr, rows.indices, rows.data, rows.shape[1], names)
    else:
        _core.push_table(intake, [(_matrix(data), ""), *beside])


def _push_problem(session: _core.Session, features: Any, y: Any, weight: Any = None) -> None:
    if (weight is not None) != (session.option("weights") == "weight"):
        raise ValueError('tuples are (X, y, weight) with weights="weight", and otherwise (X, y)')
    if _is_instance(features, "anndata", "AnnData"):
        raise TypeError("beside y, give the matrix of an AnnData, such as adata.X")
    given = {"weight": weight, "y": y} if weight is not None else {"y": y}
    beside = [(_numbers(values), name) for name, values in given.items()]
    for values, name in beside:
        if values.shape[1:] not in ((), (1,)) or values.ndim == 0:
            raise ValueError(f"{name} must be one column")
    _push_rows(session, features, beside)


def _real_and_imaginary(values: Array) -> tuple[Array, Array | None]:
    return (values.real, values.imag) if values.dtype.kind == "c" else (values, None)


def _push_summand(intake: _core.Intake, data: Any) -> None:
    if _is_sparse(data):
        listed = data.tocoo()
        real, imaginary = _real_and_imaginary(listed.data)
        _core.push_entries(intake, listed.row, listed.col, real, imaginary, listed.shape)
    else:
        _core.push_square(intake, *_real_and_imaginary(_matrix(data)))
