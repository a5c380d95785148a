"""What a skilled user would run instead of weir. Usage: peers.py PEER FILE. Prints JSON."""

import json
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

PEERS: dict[str, Callable[[str], Any]] = {}


def peer(function: Callable[[str], Any]) -> Callable[[str], Any]:
    PEERS[function.__name__] = function
    return function


def from_gram(gram: np.ndarray) -> np.ndarray:
    # The slight ridge stands in for a search for aliased columns.
    return np.linalg.solve(gram[:-1, :-1] + 1e-9 * np.eye(len(gram) - 1), gram[:-1, -1])


def top_values(matrix: Any) -> np.ndarray:
    from scipy.sparse.linalg import eigsh

    return np.sort(eigsh(matrix, 4, which="LA", tol=0.01)[0].real)[::-1]


def read_mtx(path: str) -> Any:
    from scipy.io import mmread

    tool = {"zst": "zstd", "gz": "gzip", "xz": "xz", "bz2": "bzip2"}.get(path.rpartition(".")[2])
    matrix = mmread(
        subprocess.Popen([tool, "-dc", path], stdout=subprocess.PIPE).stdout if tool else path,
        spmatrix=False,
    )
    return matrix if isinstance(matrix, np.ndarray) else matrix.tocsr()


@peer
def scipy_eigsh(path: str) -> np.ndarray:
    return top_values(np.load(path) if path.endswith(".npy") else read_mtx(path))


@peer
def polars_eigsh(path: str) -> np.ndarray:
    import polars as pl
    import scipy.sparse as sp

    edges = pl.read_csv(path, separator=" ", has_header=False)
    ends = pl.concat([edges[:, 0], edges[:, 1]])
    ends = ends.cast(pl.Categorical).to_physical() if ends.dtype == pl.String else ends
    order = int(ends.to_numpy().max()) + 1
    half = sp.csr_array((np.ones(len(edges)), tuple(np.split(ends.to_numpy(), 2))), (order, order))
    return top_values(half + half.T)


def read_edges(path: str) -> Any:
    import polars as pl
    import scipy.sparse as sp

    types = {"i": pl.Int32, "j": pl.Int32, "weight": pl.Int8}
    edges = pl.read_csv(path, separator=" ", has_header=False, schema=types)
    ends = (edges["i"].to_numpy(), edges["j"].to_numpy())
    order = int(max(end.max() for end in ends)) + 1
    return sp.csr_array((np.ones(len(edges)), ends), (order, order))


@peer
def polars_eigsh_exact(path: str) -> np.ndarray:
    from scipy.sparse.linalg import eigsh

    half = read_edges(path)
    return np.sort(eigsh(half + half.T, 10, which="LA", tol=1e-8, return_eigenvectors=False))[::-1]


@peer
def polars_svds(path: str) -> np.ndarray:
    from scipy.sparse.linalg import svds

    return np.sort(svds(read_edges(path), 20)[1])[::-1]


@peer
def scanpy_pca(path: str) -> np.ndarray:
    import scanpy as sc

    cells = sc.read_h5ad(path)
    sc.pp.normalize_total(cells, target_sum=1e4)
    sc.pp.log1p(cells)
    sc.pp.highly_variable_genes(cells, n_top_genes=2000, subset=True)
    sc.pp.scale(cells, max_value=10)
    sc.pp.pca(cells, 50, svd_solver="covariance_eigh")
    return np.asarray(cells.uns["pca"]["variance"])


@peer
def polars_gram(path: str) -> np.ndarray:
    import polars as pl

    gram = 0
    scan = pl.scan_csv(path, try_parse_dates="dated" in path).drop("memo", strict=False)
    if "dated" in path:
        scan = scan.with_columns(pl.col("time").dt.epoch("s"))
    for batch in (scan.drop_nulls() if "gaps" in path else scan).collect_batches():
        rows = batch.to_numpy()
        gram = gram + rows.T @ rows
    return from_gram(np.asarray(gram))


@peer
def polars_parquet(path: str) -> np.ndarray:
    import polars as pl

    batches = (batch.to_numpy() for batch in pl.scan_parquet(path).collect_batches())
    return from_gram(np.asarray(sum(rows.T @ rows for rows in batches)))


@peer
def polars_covariance(path: str) -> np.ndarray:
    import polars as pl

    gram, sums, count = np.zeros(()), np.zeros(()), 0
    for batch in pl.scan_csv(path).collect_batches():
        rows = batch.to_numpy()
        gram, sums, count = gram + rows.T @ rows, sums + rows.sum(axis=0), count + len(rows)
    return np.linalg.eigvalsh((gram - np.outer(sums, sums) / count) / (count - 1))[::-1]


@peer
def polars_scores(path: str) -> np.ndarray:
    import polars as pl

    terms = [pl.nth(at) * (at + 0.5) for at in range(50)]
    pl.scan_csv(path).select(pl.sum_horizontal(terms)).sink_csv("/dev/null")
    return np.zeros(0)


@peer
def polars_copy(path: str) -> np.ndarray:
    import polars as pl

    pl.scan_csv(path).sink_csv("/dev/null")
    return np.zeros(0)


@peer
def polars_dummies(path: str) -> np.ndarray:
    import polars as pl
    import polars.selectors as cs

    table = pl.read_csv(path).to_dummies(cs.string(), drop_first=True)
    rows = table.select(pl.lit(1.0), pl.all()).to_numpy()
    return from_gram(rows.T @ rows)


@peer
def numpy_gram(path: str) -> np.ndarray:
    rows = np.load(path, mmap_mode="r").astype(float, copy=False)
    return from_gram(rows.T @ rows)


@peer
def scipy_countsketch(path: str) -> np.ndarray:
    from scipy.linalg import clarkson_woodruff_transform

    rows = clarkson_woodruff_transform(np.load(path, mmap_mode="r"), 20_000)
    return from_gram(rows.T @ rows)


@peer
def sklearn_svmlight(path: str) -> np.ndarray:
    import scipy.sparse as sp
    from sklearn.datasets import load_svmlight_file

    features, labels = load_svmlight_file(path)
    rows = sp.hstack([features, labels[:, None]]).tocsr()
    return from_gram((rows.T @ rows).toarray())


@peer
def incremental_pca(path: str) -> np.ndarray:
    from sklearn.decomposition import IncrementalPCA

    model = IncrementalPCA(4)
    rows = np.load(path, mmap_mode="r")
    # Small batches are several times faster than its default of five for each column.
    for first in range(0, len(rows), 200):
        model.partial_fit(rows[first : first + 200])
    return np.asarray(model.components_)


@peer
def truncated_svd(path: str) -> np.ndarray:
    from sklearn.datasets import load_svmlight_file
    from sklearn.decomposition import TruncatedSVD

    if path.endswith(".svm"):
        rows = load_svmlight_file(path)[0]
    else:
        rows = np.load(path) if path.endswith(".npy") else read_mtx(path).astype(float)
    return np.asarray(TruncatedSVD(4, random_state=0).fit(rows).components_)


@peer
def fixest(path: str) -> np.ndarray:
    """It needs R with fixest and data.table, on the PATH or beside Python."""
    import os
    import subprocess

    script = """library(fixest); setFixest_nthreads(0); data.table::setDTthreads(0)
        data <- data.table::fread(commandArgs(TRUE))
        fit <- feols(y ~ x1 + x2 + x3 + x4 | worker + firm + year, data, cluster = ~firm)
        cat(format(c(coef(fit), se(fit)), digits = 12))"""
    folders = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    words = ["Rscript", "-e", script, path]
    return np.array(
        subprocess.check_output(words, env={**os.environ, "PATH": folders}).split(), float
    )


@peer
def sklearn_ridge(path: str) -> np.ndarray:
    from sklearn.datasets import load_svmlight_file
    from sklearn.linear_model import Ridge

    rows, labels = load_svmlight_file(path)
    model = Ridge(10, solver="sparse_cg", tol=1e-8).fit(rows, labels)
    return np.array([((labels - model.predict(rows)) ** 2).sum()])


if __name__ == "__main__":
    print(json.dumps(PEERS[sys.argv[1]](sys.argv[2]).tolist()))
