import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import weir
from factor_support import answer, command, load_rows, values, write_entries


def links(seed, size=400, count=1500):
    """Some pages have no links, and some none to them."""
    rng = np.random.default_rng(seed)
    i, j = rng.integers(20, size, count), rng.integers(0, size - 20, count)
    return sp.coo_array((rng.integers(1, 4, count), (i, j)), shape=(size, size)).toarray()


def surfer(weights, damping=0.85):
    size = len(weights)
    out = weights.sum(1, keepdims=True)
    steps = np.where(out > 0, weights / np.maximum(out, 1e-300), 1 / size)
    return np.linalg.solve(np.eye(size) - damping * steps.T, np.full(size, (1 - damping) / size))


@pytest.mark.parametrize("damping", [0, 0.5, 0.85, 0.99])
def test_pagerank_follows_the_links_and_counts_declared_pages(damping, tmp_path):
    weights = np.pad(links(1), (0, 7))
    path, ranks = write_entries(tmp_path / "a.mtx", weights), tmp_path / "r.npy"
    result = answer(
        "eigs", path, "--operator", "pagerank", "--damping", damping, "--vectors", ranks
    )
    (pair,) = result["pairs"]
    assert pair["status"] == "exact"
    assert abs(np.load(ranks)[:, 0] - surfer(weights, damping)).sum() <= pair["value_error"] < 1e-10
    found = weir.eigs(sp.csr_array(weights), operator="pagerank", damping=damping, vectors=True)
    np.testing.assert_allclose(found.vectors[:, 0], surfer(weights, damping), atol=1e-10)


def test_pagerank_of_an_undirected_list_goes_both_ways():
    edges = pd.DataFrame({"source": list("aabc"), "target": list("bccd")})
    weights = pd.crosstab(edges.source, edges.target).reindex(
        index=list("abcd"), columns=list("abcd"), fill_value=0
    )
    for options, matrix in (({}, weights), ({"edges": "once"}, weights + weights.T)):
        result = weir.eigs(edges, operator="pagerank", vectors=True, **options)
        ranks = pd.Series(result.vectors[:, 0], result.vector_names).sort_index()
        np.testing.assert_allclose(ranks, surfer(matrix.to_numpy()), atol=1e-10)


@pytest.mark.parametrize("size", [60, 700])
def test_the_normalized_operator_has_the_pairs_of_numpy(size, tmp_path):
    half = links(2, size, 5 * size)
    pairs = np.argwhere(half)
    lines = (f"{i} {j} {half[i, j]}\n" for i, j in pairs)
    (path := tmp_path / "a.txt").write_text("".join(lines))
    result = answer("eigs", path, "--operator", "normalized", "--vectors", tmp_path / "v.npy")
    vectors, ids = load_rows(tmp_path / "v.npy")
    weights = (half + half.T)[np.ix_(*[np.array(ids, int)] * 2)]
    matrix = weights / np.sqrt(np.outer(weights.sum(0), weights.sum(0)))
    np.testing.assert_allclose(values(result), np.linalg.eigvalsh(matrix)[:-7:-1], rtol=1e-9)
    np.testing.assert_allclose(matrix @ vectors, vectors * values(result), atol=1e-9)
    dense = weir.eigs(weights.astype(float), operator="normalized")
    np.testing.assert_allclose(dense.values, values(result), rtol=1e-9)


@pytest.mark.parametrize("operator", ["normalized", "pagerank"])
def test_what_the_operators_cannot_do_is_refused(operator):
    call = ["eigs", "-", "--operator", operator]
    assert "negative" in command(*call, input="1 2 1\n2 3 -1\n", status=1).stderr
    assert "entries are kept" in command(*call, "--method", "sketch", input="", status=2).stderr


def test_a_degree_without_an_inverse_is_refused(tmp_path):
    (tmp_path / "links.txt").write_text("1 2 1e-310\n2 3 1\n3 1 1\n")
    done = command("eigs", tmp_path / "links.txt", "--operator", "pagerank", status=1)
    assert "rescale" in done.stderr
