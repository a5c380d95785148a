"""Hands the containers of the Python world to the core, as views of their arrays."""

import os
import sys
import warnings
from collections.abc import Iterable
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core

Array = NDArray[Any]
Part = tuple[Array, list[str], list[str] | None, float]


def feed(session: _core.Session, data: Any, reading: dict[str, Any]) -> None:
    if _is_path(data):
        data = [data]
    if isinstance(data, list | tuple) and data and all(map(_is_path, data)):
        for notice in session.read([os.fspath(path) for path in data], **reading):
            warnings.warn(notice, stacklevel=3)
    elif isinstance(data, tuple) and session.kind == "regress":
        _refuse_reading(reading)
        _push_problem(session, *data)
    elif _is_matrix(data):
        _refuse_reading(reading)
        (_push_summand if session.kind == "eigs" else _push_rows)(session, data)
    elif isinstance(data, Iterable) and not isinstance(data, bytes | dict):
        for piece in data:
            feed(session, piece, reading)
    else:
        raise TypeError(f"cannot read a {type(data).__name__}")


def _refuse_reading(reading: dict[str, Any]) -> None:
    if reading:
        raise TypeError(f"{', '.join(reading)}: only for files")


def _is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def _is_sparse(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


def _is_frame(data: Any) -> bool:
    return hasattr(data, "columns")


def _is_matrix(data: Any) -> bool:
    if isinstance(data, list) and data and isinstance(data[0], list) and data[0]:
        return isinstance(data[0][0], Number)
    return _is_frame(data) or _is_sparse(data) or hasattr(data, "__array__")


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


def _column(name: str, column: Any) -> Part:
    array = np.asarray(column)
    if array.dtype.kind == "M":
        # Whole seconds come off first, so that nanoseconds survive.
        known = array[~np.isnat(array)]
        origin = known[0].astype("M8[s]") if len(known) else np.datetime64(0, "s")
        return (array - origin) / np.timedelta64(1, "s"), [name], None, float(origin.astype("i8"))
    if str(getattr(column, "dtype", "")) == "category":
        codes = column.cat.codes.to_numpy()
        return np.where(codes < 0, np.nan, codes), [name], list(map(str, column.cat.categories)), 0
    if array.dtype.kind in "OUT":
        items = array.tolist()
        codes, levels = _core.factorize(items)
        others = [items[at] for at in np.flatnonzero(np.isnan(codes))]
        # None, NaN and pandas' NA are missing; anything else is a number or a fault.
        numbers = [
            np.nan if item is None or str(item) in ("<NA>", "NaT") else item for item in others
        ]
        array = np.array(numbers, float)
        if levels and not np.isnan(array).all():
            raise ValueError(f"column {name!r} mixes text and numbers")
        if levels:
            return codes, [name], levels, 0
    return array, [name], None, 0


def _columns(frame: Any) -> list[tuple[str, Any]]:
    names = frame.column_names if hasattr(frame, "column_names") else list(frame.columns)
    if len(set(names)) < len(names):
        raise ValueError("two columns have the same name")
    return [(str(name), frame[name]) for name in names]


def _parts(data: Any) -> list[Part]:
    if _is_frame(data):
        return [_column(name, column) for name, column in _columns(data)]
    return [(_matrix(data), [], None, 0)]


def _push_sparse_rows(session: _core.Session, data: Any, last_names: list[str]) -> None:
    rows = data.tocsr()
    rows.check_format()
    _core.push_rows(session, rows.indptr, rows.indices, rows.data, rows.shape[1], last_names)


def _push_rows(session: _core.Session, data: Any) -> None:
    if session.transposed:
        data = (data if _is_sparse(data) else _matrix(data)).T
    if _is_sparse(data):
        _push_sparse_rows(session, data, [])
    else:
        _core.push_table(session, _parts(data))


def _push_problem(session: _core.Session, features: Any, y: Any, weight: Any = None) -> None:
    if (weight is not None) != (session.weights == "weight"):
        raise ValueError('tuples are (X, y, weight) with weights="weight", and otherwise (X, y)')
    given = {"weight": weight, "y": y} if weight is not None else {"y": y}
    columns = {name: _numbers(values) for name, values in given.items()}
    for name, values in columns.items():
        if values.shape[1:] not in ((), (1,)) or values.ndim == 0:
            raise ValueError(f"{name} must be one column")
    if _is_sparse(features):
        joined = [features, *(values.reshape(-1, 1) for values in columns.values())]
        _push_sparse_rows(session, sys.modules["scipy.sparse"].hstack(joined), list(columns))
        return
    parts = _parts(features)
    if any(name in columns for _, names, _, _ in parts for name in names):
        raise ValueError("X has a column called 'y' or 'weight'; pass one frame and name a target")
    _core.push_table(
        session, parts + [(values, [name], None, 0) for name, values in columns.items()]
    )


def _real_and_imaginary(values: Array) -> tuple[Array, Array | None]:
    return (values.real, values.imag) if values.dtype.kind == "c" else (values, None)


def _push_summand(session: _core.Session, data: Any) -> None:
    if _is_frame(data):
        _push_edges(session, [column for _, column in _columns(data)])
    elif _is_sparse(data):
        listed = data.tocoo()
        real, imaginary = _real_and_imaginary(listed.data)
        _core.push_entries(session, listed.row, listed.col, real, imaginary, listed.shape, [])
    else:
        _core.push_square(session, *_real_and_imaginary(_matrix(data)))


def _push_edges(session: _core.Session, columns: list[Any]) -> None:
    if len(columns) not in (2, 3):
        raise ValueError("an edge list has the columns source, target and, optionally, weight")
    ends = np.concatenate([np.asarray(column) for column in columns[:2]])
    names: list[str] = []
    if ends.dtype.kind in "OUT":
        ends, names = _core.factorize(ends.tolist())
    if len(ends) and not ((ends >= 0) & (ends % 1 == 0)).all():
        raise ValueError("vertices must all be names, or all be whole numbers from 0")
    sources, targets = np.split(ends.astype(np.uint64), 2)
    weights = _numbers(columns[2]) if len(columns) == 3 else np.broadcast_to(1.0, len(sources))
    _core.push_entries(session, sources, targets, weights, None, None, names)
