"""Hands an AnnData to the core, with the names of its genes and cells.

The caller has one, so anndata, pandas and SciPy are imported already.
"""

import os
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core

# A view or a backed matrix is copied in pieces of about this many stored values.
_PIECE_VALUES = 1 << 22


@dataclass
class _Matrix:
    """One matrix of an AnnData, of which a view takes some rows and columns."""

    layer: str
    values: Any
    genes: Any
    columns: Any


def push_anndata(session: _core.Session, adata: Any, intake: _core.Intake) -> None:
    if session.kind == "eigs":
        raise ValueError("an AnnData holds cells and genes; take it to svd or pca")
    # AnnData has no public way to the rows of a view but to copy all of them at once.
    whole = adata._adata_ref if adata.is_view else adata
    rows = adata._oidx if adata.is_view else slice(None)
    matrix = _choose(adata, whole, _core.layer_to_read(intake) or "X")
    by_gene = getattr(matrix.values, "format", None) == "csc"
    on_disk = whole.isbacked and matrix.layer in ("X", "raw")
    genes = _names(matrix.genes)

    if not on_disk and not adata.is_view:
        _push(intake, matrix.values, genes, adata.obs_names)
    elif not on_disk and by_gene:
        _push(intake, matrix.values[:, matrix.columns][rows], genes, adata.obs_names)
    # Scores come in pieces, so that they have a row for every cell as they do from memory.
    elif on_disk and _is_its_file(adata, matrix) and (by_gene or intake is session):
        adata.file["/"].file.flush()
        intake.read([os.fspath(adata.filename)])
    elif by_gene:
        raise ValueError(
            "a backed CSC matrix can only be read as it is in its file, without a view or new "
            "names; call to_memory(), or write this AnnData to a file of its own"
        )
    else:
        _push_pieces(intake, matrix, np.arange(whole.n_obs)[rows], genes, adata.obs_names)


def _choose(adata: Any, whole: Any, layer: str) -> _Matrix:
    """By the names that the layers of a file have."""
    columns = adata._vidx if adata.is_view else slice(None)
    names = []
    if ("X" in whole.file) if whole.isbacked else (whole.X is not None):
        names.append("X")
    if whole.raw is not None:
        names.append("raw")
    if layer == "X" and layer in names:
        return _Matrix(layer, whole.X, adata.var_names, columns)
    if layer == "raw" and layer in names:
        return _Matrix(layer, whole.raw.X, whole.raw.var_names, slice(None))
    # From anndata 0.13 on, X is the layer None.
    for name in filter(None, whole.layers):
        longer = f"layers/{name}"
        if layer in (name, longer):
            return _Matrix(longer, whole.layers[name], adata.var_names, columns)
        names.append(longer if name in names else name)
    choices = ", ".join(map(repr, names)) or "nothing"
    raise ValueError(f"the AnnData has no layer {layer!r}; layer can be {choices}")


def _is_its_file(adata: Any, matrix: _Matrix) -> bool:
    """Names can be changed in memory, and are not written back."""
    if adata.is_view:
        return False
    frames = {"obs": adata.obs_names, "raw/var" if matrix.layer == "raw" else "var": matrix.genes}
    anndata = sys.modules["anndata"]
    read = (anndata.io if hasattr(anndata, "io") else anndata.experimental).read_elem
    for path, names in frames.items():
        if path not in adata.file or "_index" not in adata.file[path].attrs:
            return False
        frame = adata.file[path]
        if not names.equals(sys.modules["pandas"].Index(read(frame[frame.attrs["_index"]]))):
            return False
    return True


def _names(index: Any) -> list[str]:
    names = list(map(str, index.tolist()))
    for missing in np.flatnonzero(index.isna()):
        names[missing] = "NA"
    return names


def _push_pieces(
    intake: _core.Intake, matrix: _Matrix, rows: Any, genes: list[str], cells: Any
) -> None:
    values = matrix.values
    height, width = values.shape
    if hasattr(values, "group"):
        stored = values.group["data"].size
    else:
        stored = getattr(values, "nnz", height * width)
    step = max(_PIECE_VALUES * height // max(stored, 1), 1)
    for first in range(0, len(rows), step):
        # h5py takes rows only in rising order, and each of them once.
        wanted, order = np.unique(rows[first : first + step], return_inverse=True)
        adjacent = wanted[-1] - wanted[0] + 1 == len(wanted)
        piece = values[slice(int(wanted[0]), int(wanted[-1]) + 1) if adjacent else wanted]
        if not np.array_equal(order, np.arange(len(order))):
            piece = piece[order]
        _push(intake, piece[:, matrix.columns], genes, cells[first : first + step])


def _push(intake: _core.Intake, values: Any, genes: list[str], cells: Any) -> None:
    if sys.modules["scipy.sparse"].issparse(values):
        rows = values.tocsr()
        rows.check_format()
        _core.push_sparse_cells(intake, rows.indptr, rows.indices, rows.data, genes, _names(cells))
    elif isinstance(values, np.ndarray):
        if np.ma.isMaskedArray(values):
            values = np.ma.filled(values.astype(float), np.nan)
        _core.push_dense_cells(intake, values, genes, _names(cells))
    else:
        raise TypeError(f"cannot read an AnnData whose matrix is a {type(values).__name__}")
