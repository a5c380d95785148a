"""AnnData in memory and backed gives the answers of its matrix."""

import sys

import anndata
import numpy as np
import pytest
import scipy.sparse as sp
import weir
from cell_files import annotated, counts, needs_hdf5, run

STORAGES = [sp.csr_matrix, sp.csr_array, sp.csc_matrix, np.asarray, np.asfortranarray]
ROWS = [50, 3, 3, 0, 41, *range(10, 30)]


def assert_components(data, values, **options):
    expected = np.linalg.eigvalsh(np.cov(values.T))[:-3:-1]
    np.testing.assert_allclose(weir.pca(data, 2, **options).values, expected, rtol=1e-6)


def layered(storage):
    adata = annotated(storage(counts()), layers={"spliced": storage(counts(seed=1))})
    adata.raw = annotated(storage(counts(genes=55)))
    return adata


def backed(tmp_path, storage, mode="r"):
    layered(storage).write_h5ad(tmp_path / "cells.h5ad")
    return anndata.read_h5ad(tmp_path / "cells.h5ad", backed=mode)


def check_layers_and_views(adata):
    assert_components(adata, counts())
    assert_components(adata, counts(seed=1), layer="spliced")
    assert_components(adata, counts(genes=55), layer="raw")
    for rows, columns in [(ROWS, [7, 2, 30]), (slice(5, 50, 2), slice(4, 20))]:
        view = adata[rows, columns]
        assert_components(view, counts()[rows][:, columns])
        assert_components(view, counts(seed=1)[rows][:, columns], layer="spliced")
        assert_components(view, counts(genes=55)[rows], layer="raw")
        assert view.is_view
    with pytest.raises(ValueError, match="'X', 'raw', 'spliced'"):
        weir.pca(adata, layer="counts")


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(weir._anndata, "_PIECE_VALUES", 200)


@pytest.mark.filterwarnings("ignore:Observation names are not unique")
@pytest.mark.parametrize("storage", STORAGES)
def test_in_memory(storage):
    check_layers_and_views(layered(storage))


@needs_hdf5
@pytest.mark.filterwarnings("ignore:Observation names are not unique")
@pytest.mark.parametrize("mode", ["r", "r+"])
@pytest.mark.parametrize("storage", [sp.csr_matrix, np.asarray])
def test_backed(tmp_path, storage, mode):
    check_layers_and_views(backed(tmp_path, storage, mode))


@needs_hdf5
def test_backed_data_comes_from_its_file_unless_it_differs(tmp_path):
    adata = backed(tmp_path, sp.csr_matrix)
    from_path = weir.PcaSketch().update(adata.filename)
    with pytest.raises(ValueError, match="counted twice"):
        weir.PcaSketch().update(adata).merge(from_path)
    adata.file.close()
    by_gene = backed(tmp_path, sp.csc_matrix)
    with pytest.raises(ValueError, match="to_memory"):
        weir.pca(by_gene[:30])
    by_gene.var_names = [name.upper() for name in by_gene.var_names]
    with pytest.raises(ValueError, match="to_memory"):
        weir.pca(by_gene)


@needs_hdf5
def test_scores_have_a_row_for_each_cell(tmp_path):
    adata = layered(sp.csr_matrix)
    plain = adata.layers["spliced"]
    expected = weir.PcaSketch().update(plain).transform(plain, 2)
    sketch = weir.PcaSketch().update(adata[:30], layer="spliced").update(adata[30:])
    np.testing.assert_allclose(sketch.transform(adata, 2), expected, atol=1e-8)
    np.testing.assert_allclose(sketch.transform(adata[9:20], 2), expected[9:20], atol=1e-8)
    of_x = sketch.transform(backed(tmp_path, sp.csr_matrix), 2, layer="X")
    np.testing.assert_allclose(of_x, sketch.transform(adata, 2, layer="X"), atol=1e-8)


def test_misuse():
    adata = annotated(counts())
    with pytest.raises(ValueError, match="svd or pca"):
        weir.eigs(adata)
    with pytest.raises(ValueError, match="samples already"):
        weir.pca(adata, samples="columns")
    with pytest.raises(ValueError, match="layer has no effect"):
        weir.pca(counts(), layer="spliced")
    with pytest.raises(TypeError, match=r"adata\.X"):
        weir.regress(adata, np.ones(60))


def test_anndata_is_not_imported():
    script = "import sys, weir; weir.pca([[1, 2], [3, 5]], 1); assert 'anndata' not in sys.modules"
    assert run(sys.executable, "-c", script).returncode == 0
