"""Hands Python's containers to the core: tables as Arrow streams, and arrays as views."""

import json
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
    given = {name: _setting(value) for name, value in options.items() if value is not None}
    if given.get("features") in ([], ""):
        raise ValueError("features is empty; name a column, or leave it out to use them all")
    return given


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
        _push_rows(intake, _transposed(data), [])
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
        or _is_instance(data, "duckdb", "DuckDBPyConnection")
    )


def _is_array(data: Any) -> bool:
    if isinstance(data, list) and data and isinstance(data[0], list) and data[0]:
        return isinstance(data[0][0], Number)
    return not _is_table(data) and (_is_sparse(data) or hasattr(data, "__array__"))


def _numbers(data: Any) -> Array:
    if np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(float), np.nan)
    array = np.asarray(data)
    if array.dtype.kind == "O" and _holds_time_objects(data):
        array = _from_pandas_column(data).to_numpy(zero_copy_only=False)
    if array.dtype.kind == "M":
        array = array - np.datetime64(0, "s")
    if array.dtype.kind == "m":
        array = array / np.timedelta64(1, "s")
    return array.astype(float) if array.dtype.kind == "O" else array


def _holds_time_objects(data: Any) -> bool:
    """Whether it is a pandas column of dates, periods or zoned times, which NumPy lacks."""
    if not (_is_instance(data, "pandas", "Series") or _is_instance(data, "pandas", "Index")):
        return False
    kind = sys.modules["pandas"].api.types.infer_dtype(data)
    return kind in ("date", "datetime", "datetime64", "period", "timedelta")


def _matrix(data: Any) -> Array:
    array = _numbers(data)
    if array.ndim != 2:
        raise ValueError(f"expected a matrix, not an array of shape {array.shape}")
    return array


def _transposed(data: Any) -> Any:
    """The rows of a pandas frame become columns with the names in its index."""
    if _is_sparse(data):
        return data.T
    matrix = _matrix(data)
    if not _is_instance(data, "pandas", "DataFrame") or not _has_labels(data):
        return matrix.T
    import pyarrow as pa

    names = list(map(str, data.index))
    return pa.table(list(matrix), names=names) if len(set(names)) == len(names) else matrix.T


def _has_labels(frame: Any) -> bool:
    return not _is_instance(frame.index, "pandas", "RangeIndex")


def _arrow_stream(table: Any) -> object:
    if _is_instance(table, "pandas", "DataFrame"):
        table = _from_pandas(table)
    elif _is_instance(table, "polars", "LazyFrame"):
        table = table.collect_batches() if hasattr(table, "collect_batches") else table.collect()
    elif any(
        _is_instance(table, "duckdb", f"DuckDBPy{kind}") for kind in ("Connection", "Relation")
    ):
        table = _from_duckdb(table)
    return table.__arrow_c_stream__()


def _from_duckdb(result: Any) -> Any:
    """DuckDB does not tell Arrow that the values of an ENUM are in order."""
    import pyarrow as pa

    reader = (getattr(result, "to_arrow_reader", None) or result.fetch_record_batch)()
    if not any(pa.types.is_dictionary(field.type) for field in reader.schema):
        return reader
    # The categories of a table from pandas are taken to be in order.
    return pa.RecordBatchReader.from_batches(reader.schema.with_metadata({"pandas": "{}"}), reader)


def _from_pandas(frame: Any) -> Any:
    """Column by column, so that one that Arrow has no type for matters only if it is used.

    The index is no data, but may label a row of totals or the rows of a square matrix.
    """
    import pyarrow as pa

    levels = range(frame.index.nlevels if _has_labels(frame) else 0)
    index = {f"__index_level_{at}__": frame.index.get_level_values(at) for at in levels}
    columns = [*(column for _, column in frame.items()), *index.values()]
    return pa.table(
        [_from_pandas_column(column) for column in columns],
        names=[*map(str, frame.columns), *index],
        metadata={"pandas": json.dumps({"index_columns": list(index)})},
    )


def _from_pandas_column(column: Any) -> Any:
    """With the values that the frame's CSV would have."""
    import pandas as pd
    import pyarrow as pa

    if isinstance(column.dtype, pd.SparseDtype):
        column = column.array.to_dense()
    elif isinstance(column.dtype, pd.PeriodDtype):
        periods = pd.Series(column.array).dt
        yearly = periods.freq.name.startswith(("Y", "A"))
        column = periods.year.mask(column.array.isna()) if yearly else periods.to_timestamp()
    elif isinstance(column.dtype, pd.CategoricalDtype) and isinstance(
        column.dtype.categories, pd.IntervalIndex | pd.PeriodIndex
    ):
        column = column.array.rename_categories(str)
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):
        if column.dtype != object or not all(map(pd.api.types.is_scalar, column)):
            return pa.nulls(len(column), pa.list_(pa.null()))
        # Numbers or dates among words, as where a row is labelled Total.
        return pa.array([None if pd.isna(cell) else str(cell) for cell in column], pa.string())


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
