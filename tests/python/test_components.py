import pickle
import re

import anndata
import cell_files
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import weir
from factor_support import (
    answer,
    assert_same_but_for_signs,
    command,
    counts,
    load_rows,
    values,
    write_entries,
)
from scipy.sparse.linalg import LinearOperator, eigsh
from weir.estimators import SparsePCA


def most_variable(logged, count):
    """Seurat's rule, on a frame."""
    raw = np.expm1(logged)
    means, variances = raw.mean(0), raw.var(0, ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        dispersions = pd.Series(np.log(variances / means)).replace(-np.inf, np.nan)
    bins = dispersions.groupby(pd.cut(np.log1p(means), 20), observed=True)
    centres, spreads = bins.transform("mean"), bins.transform("std")
    scores = ((dispersions - centres) / spreads).where(spreads.notna(), dispersions / centres)
    return np.flatnonzero(scores >= scores.nlargest(count).min())


def prepared(matrix, normalize=False, log1p=False, variable=None, scale=False, clip=np.inf):
    if normalize:
        matrix = 1e4 * matrix / np.maximum(abs(matrix).sum(1, keepdims=True), 1e-300)
    if log1p:
        matrix = np.log1p(matrix)
    if variable:
        matrix = matrix[:, most_variable(matrix, variable)]
    if scale:
        spreads = matrix.std(0, ddof=1)
        matrix = np.clip((matrix - matrix.mean(0)) / np.where(spreads > 0, spreads, 1), -clip, clip)
    return matrix - matrix.mean(0)


def reference(centred, count=4):
    left, sigma, _ = np.linalg.svd(centred, full_matrices=False)
    return sigma[:count] ** 2 / (len(centred) - 1), (left * sigma)[:, :count]


def flags(options):
    spelled = ([f"--{name}"] + [value] * (value is not True) for name, value in options.items())
    return [word for words in spelled for word in words]


RECIPES = [
    {},
    {"scale": True},
    {"normalize": True, "log1p": True},
    {"normalize": True, "log1p": True, "variable": 60, "scale": True, "clip": 2},
]


@pytest.mark.parametrize("options", RECIPES)
@pytest.mark.parametrize("order", ["rows", "columns", "falling", "shuffled"])
@pytest.mark.parametrize("shape", [(300, 120), (90, 900)])
def test_entries_in_any_order_give_the_scores_of_numpy(options, order, shape, tmp_path):
    matrix = counts(1, *shape, 0.4)
    matrix[[0, 17, -1]] = 0
    variances, scores = reference(prepared(matrix, **options))
    path, state = write_entries(tmp_path / "a.mtx", matrix, order), tmp_path / "a.state"
    call = ["pca", path, "-k", 4, *flags(options), "--scores", tmp_path / "s.npy", "--save", state]
    result = answer(*call)
    np.testing.assert_allclose(values(result), variances, rtol=1e-9)
    got, ids = load_rows(tmp_path / "s.npy")
    assert ids == [str(row + 1) for row in range(len(matrix))]
    assert_same_but_for_signs(got, scores)
    np.testing.assert_allclose(weir.load(state).transform(sp.csr_array(matrix), 4), got, atol=1e-8)
    np.testing.assert_allclose(weir.load(state).transform(matrix, 4), got, atol=1e-8)


@pytest.mark.parametrize("options", RECIPES)
@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array, pd.DataFrame, anndata.AnnData])
def test_pieces_merge_and_a_missing_value_drops_its_row(options, convert):
    matrix = counts(2, 200, 90, 0.5)
    matrix[5] = 0
    variances, scores = reference(prepared(np.delete(matrix, [3, 150], 0), **options))
    matrix[[3, 150], 8] = np.nan
    top, rest = (weir.PcaSketch(keep_rows=True, **options) for _ in range(2))
    top.update(convert(matrix[:40])).update(convert(matrix[40:70]))
    top.merge(pickle.loads(pickle.dumps(rest.update(convert(matrix[70:])))))
    for result in (top.solve(4, scores=True), weir.pca(convert(matrix), 4, scores=True, **options)):
        assert (result.rows, result.dropped_rows) == (198, 2)
        np.testing.assert_allclose(result.values, variances, rtol=1e-9)
        assert np.isnan(result.scores[[3, 150]]).all()
        assert_same_but_for_signs(np.delete(result.scores, [3, 150], 0), scores)


@pytest.mark.parametrize("options", [RECIPES[0], RECIPES[3] | {"variable": 18_000}])
def test_rows_that_take_several_blocks(options):
    matrix = counts(3, 12, 40_000, 1) + 1
    variances, scores = reference(prepared(matrix, **options))
    for rows in (matrix, sp.csr_array(matrix)):
        result = weir.pca(rows, 4, scores=True, memory="128M", **options)
        np.testing.assert_allclose(result.values, variances, rtol=1e-9)
        assert_same_but_for_signs(result.scores, scores)


@pytest.mark.parametrize("scale", [False, True])
def test_a_matrix_too_wide_for_its_vectors_is_exact(scale, tmp_path):
    rng = np.random.default_rng(4)
    shape, count = (3000, 2**40), 500_000
    i, j = rng.zipf(1.3, count) % shape[0], rng.integers(0, 2**19, count) * 2**21
    ids, columns = np.unique(j, return_inverse=True)
    matrix = sp.csr_array((rng.integers(1, 4, count).astype(float), (i, columns)))
    matrix.resize(shape[0], len(ids))
    listed = matrix.tocoo()
    wide = sp.coo_array((listed.data, (listed.row, ids[listed.col])), shape=shape)
    if scale:
        squares = (matrix.power(2).sum(0) - matrix.sum(0) ** 2 / shape[0]) / (shape[0] - 1)
        matrix = matrix @ sp.diags_array(squares**-0.5)

    def gram_times(x):
        y = matrix @ (matrix.T @ (x - x.mean()))
        return (y - y.mean()) / (shape[0] - 1)

    want = eigsh(LinearOperator((shape[0],) * 2, gram_times), 3)[0][::-1]
    path, scores = write_entries(tmp_path / "a.mtx", wide, "columns"), tmp_path / "s.npy"
    result = answer(
        "pca", path, "-k", 3, "--memory", "48M", "--scores", scores, *["--scale"] * scale
    )
    assert {pair["status"] for pair in result["pairs"]} == {"exact"}
    np.testing.assert_allclose(values(result), want, rtol=1e-9)
    np.testing.assert_allclose(np.cov(np.load(scores).T), np.diag(want), atol=1e-8 * want[0])


def test_a_large_mean_costs_no_digits_in_entries(tmp_path):
    matrix = counts(5, 100, 10)
    variances, _ = reference(prepared(matrix))
    matrix[:, 2] += 1e12
    result = answer("pca", write_entries(tmp_path / "a.mtx", matrix, "columns"), "-k", 4)
    np.testing.assert_allclose(values(result), variances, rtol=1e-9)


def test_cells_keep_their_names_and_genes_are_matched_by_theirs(tmp_path):
    matrix = counts(6, 60, 30, 0.6)
    cells = anndata.AnnData(sp.csr_matrix(matrix))
    cells.obs_names = [f"=cell,{at}" for at in range(60)]
    cells.var_names = [f"gene{at}" for at in range(30)]
    cells[:25].copy().write_h5ad(tmp_path / "a.h5ad")
    rest = cells[25:, ::-1].copy()
    rest.X = rest.X.tocsc()
    rest.write_h5ad(tmp_path / "b.h5ad")
    files = [tmp_path / "a.h5ad", tmp_path / "b.h5ad"]
    result = answer("pca", *files, "-k", 4, "--log1p", "--scores", tmp_path / "s.csv")
    table = pd.read_csv(tmp_path / "s.csv", index_col="row")
    assert list(table.index) == ["'" + name for name in cells.obs_names]
    assert_same_but_for_signs(table.to_numpy(), reference(prepared(matrix, log1p=True))[1])
    in_memory = weir.pca(cells, 4, log1p=True, scores=True)
    assert in_memory.score_names == list(cells.obs_names)
    assert in_memory.pairs[0].indices[0] == result["pairs"][0]["indices"][0] != ""
    assert result["pairs"][0]["indices"][0].startswith("gene")
    some = weir.pca(cells, 1, features=["gene3", "gene7"])
    np.testing.assert_allclose(some.values, reference(prepared(matrix[:, [3, 7]]), 1)[0])
    command("svd", *files, "--left", tmp_path / "u.npy", "--right", tmp_path / "v.npy")
    (_, rows), (right, columns) = (load_rows(tmp_path / name) for name in ("u.npy", "v.npy"))
    assert (rows, columns) == (list(cells.obs_names), list(cells.var_names))
    assert_same_but_for_signs(right, np.linalg.svd(matrix)[2][:6].T)


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("shape", [(400, 80), (40, 70_000)])
def test_sparse_components_report_the_variance_that_they_have(convert, shape):
    matrix = counts(7, *shape, 0.3)
    centred = prepared(matrix)
    result = weir.pca(convert(matrix), 3, sparsity=6, scores=True)
    for number, pair in enumerate(result.pairs):
        direction = pair.sparse
        assert len(direction.ids) == 6
        assert np.linalg.norm(direction.weights) == pytest.approx(1)
        along = centred[:, direction.ids] @ direction.weights
        assert direction.variance == pytest.approx(along.var(ddof=1))
        assert pair.explained_variance == pytest.approx(direction.variance / result.total_variance)
        np.testing.assert_allclose(result.scores[:, number], along, atol=1e-8)
    top = result.pairs[0]
    cut = (centred[:, top.ids] @ top.weights).var(ddof=1) / top.captured
    best_on_support = np.linalg.eigvalsh(np.cov(centred[:, top.sparse.ids].T))[-1]
    assert cut < top.sparse.variance == pytest.approx(best_on_support, rel=1e-6)


def test_the_estimator_has_unit_components_with_their_own_variance():
    matrix = counts(8, 300, 50, 0.5)
    model = SparsePCA(3, sparsity=5).fit(matrix)
    np.testing.assert_allclose(np.linalg.norm(model.components_, axis=1), 1)
    np.testing.assert_allclose(model.transform(matrix).var(0, ddof=1), model.explained_variance_)


def test_a_sketch_estimates_the_variance_of_its_sparse_components():
    matrix = counts(9, 500, 300, 0.3)
    pair = weir.pca(sp.csr_array(matrix), 1, sparsity=10, method="sketch", memory="128M").pairs[0]
    along = matrix[:, pair.sparse.ids] @ pair.sparse.weights
    assert pair.sparse.variance == pytest.approx(along.var(ddof=1), rel=0.1)


def test_a_component_that_rounding_swamps_is_neither_exact_nor_left_out():
    rng = np.random.default_rng(10)
    start = 1.7e9 + rng.integers(0, 3e8, 200)
    matrix = np.c_[start, start + rng.integers(0, 10, 200), rng.uniform(0, 3, (200, 2))]
    sketch = weir.PcaSketch().update(matrix)
    with pytest.warns(UserWarning, match="too small"):
        result = sketch.solve(4)
    want = reference(prepared(matrix))[0]
    for pair in result.pairs:
        if pair.rank:
            assert pair.value == pytest.approx(want[pair.rank - 1], rel=1e-6)
    assert want[1] < result.noise_floor
    with pytest.warns(UserWarning, match="unresolved"):
        scores = sketch.transform(matrix, 4)
    assert np.isnan(scores).all(0).tolist() == [pair.value is None for pair in result.pairs]


@pytest.mark.parametrize("order", ["rows", "columns", "falling", "shuffled"])
def test_an_exact_fit_takes_entries_in_any_order(order, tmp_path):
    matrix = counts(11, 500, 12, 0.6)
    matrix[:, 0] += 1e6
    matrix[7] = 0
    top, rest = (tmp_path / name for name in ("a.mtx", "b.mtx"))
    result = answer(
        "regress", write_entries(top, matrix[:200], order), write_entries(rest, matrix[200:], order)
    )
    want = weir.regress(matrix)
    assert result["rows"] == 500
    got = [row["estimate"] for row in result["coefficients"]]
    np.testing.assert_allclose(got, want.estimates, rtol=1e-7)


@pytest.mark.parametrize("kind", ["pca", "regress"])
@pytest.mark.parametrize("order", ["rows", "columns"])
def test_a_file_of_entries_goes_on_after_it_is_mended(kind, order, tmp_path):
    path = write_entries(tmp_path / "a.mtx", counts(12, 300, 8, 0.7), order)
    whole = command(kind, path).stdout
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:400]) + "oops\n" + "".join(lines[401:]))
    assert "line 401" in command(kind, path, "--save", tmp_path / "s", status=1).stderr
    path.write_text("".join(lines))
    resumed = command(kind, path, "--resume", tmp_path / "s.partial").stdout

    def figures(text):
        return [float(word) for word in re.findall(r"-?\d+\.\d{5,}(?!e)", text)]

    assert figures(resumed) == pytest.approx(figures(whole), rel=1e-7) != []


@pytest.mark.parametrize("kind", ["pca", "regress"])
def test_without_room_only_grouped_entries_go_on(kind, tmp_path):
    matrix = np.random.default_rng(13).standard_normal((150_000, 8))
    call = [kind, "--memory", "48M", "--scratch", "none"]
    grouped = answer(*call, write_entries(tmp_path / "a.mtx", matrix, "rows"))
    assert (grouped["method"], grouped["rows"]) == ("exact", len(matrix))
    if kind == "pca":
        np.testing.assert_allclose(values(grouped), reference(prepared(matrix), 6)[0], rtol=1e-9)
    path = write_entries(tmp_path / "b.mtx", matrix, "columns")
    assert "--scratch" in command(*call, path, status=1).stderr


@pytest.mark.parametrize("kind", ["pca", "svd"])
def test_a_report_names_its_input_and_plots_the_first_scores(kind, tmp_path):
    np.save(path := tmp_path / "<b>.npy", counts(14, 50, 9))
    command(kind, path, "-k", 3, "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "&#60;b&#62;.npy" in page
    assert f"weir {kind} -k 3" in page
    assert "Scree plot" in page
    assert page.count('class="dot"') == 50


@pytest.mark.parametrize(
    "words", ["pca --scale", "regress", "svd --method exact", "eigs --operator pagerank"]
)
def test_a_small_matrix_is_sorted_in_memory(words, tmp_path):
    path = write_entries(tmp_path / "a.mtx", counts(3, 12, 12, 1) + 1)
    kind, *options = words.split()
    with_scratch = answer(kind, path, *options)
    without = answer(kind, path, *options, "--scratch", "none")
    assert with_scratch.get("scratch_bytes", 0) == 0
    results = "coefficients" if kind == "regress" else "pairs"
    assert without[results] == with_scratch[results]


def test_transform_gives_every_cell_its_scores_and_its_name(tmp_path):
    matrix = cell_files.counts()
    folder = cell_files.write_folder(tmp_path / "cells", matrix, cell_files.names("g", 40))
    state = tmp_path / "state"
    command("pca", folder, "--log1p", "-k", 2, "--save", state, "--scores", tmp_path / "own.csv")
    command("transform", state, folder, folder, "-k", 2, "-o", tmp_path / "new.csv")
    own, new = (pd.read_csv(tmp_path / name, index_col=0) for name in ("own.csv", "new.csv"))
    pd.testing.assert_frame_equal(new, pd.concat([own, own]))
    np.testing.assert_allclose(weir.load(state).transform(folder, k=2), own)


def test_genes_are_matched_by_name_after_an_input_without_names():
    matrix = counts(5, 40, 12, 1)
    named = cell_files.annotated(sp.csr_matrix(matrix))
    pieces = [sp.csr_array(matrix), named, named[:, ::-1].copy()]
    want = reference(prepared(np.vstack([matrix] * 3)))[0]
    np.testing.assert_allclose(weir.pca(pieces, k=4).values, want)


def test_totals_are_over_the_columns_of_the_fit():
    frame = pd.DataFrame(counts(6, 20, 4, 1) + 1, columns=list("abcd"))
    wider = frame.assign(batch=100.0)
    whole = weir.PcaSketch(normalize=True).update(frame)
    np.testing.assert_allclose(whole.transform(wider, k=1), whole.transform(frame, k=1))
    some = weir.PcaSketch(normalize=True, features=["a", "b"]).update(frame)
    for other in (wider, frame[["a", "b"]]):
        with pytest.raises(ValueError, match="normalised over 4"):
            some.transform(other, k=1)
