import os
import pickle
import signal
import subprocess
import threading
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import weir

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((5000, 4))
Y = X @ [1, 2, 3, 4] + RANDOM.standard_normal(5000)
TABLE = np.c_[X, Y]
EXPECTED = np.linalg.lstsq(np.c_[np.ones(5000), X], Y, rcond=None)[0]
FRAME = pd.DataFrame(TABLE, columns=list("abcdy"))


@pytest.mark.parametrize(
    "make",
    [
        lambda: TABLE,
        lambda: np.asfortranarray(TABLE),
        lambda: TABLE[::-1].astype(">f8"),
        lambda: TABLE.tolist(),
        lambda: (X, Y),
        lambda: (sp.csc_array(X), Y),
        lambda: sp.coo_array(TABLE),
        lambda: FRAME,
        lambda: pl.from_pandas(FRAME),
        lambda: pa.Table.from_pandas(FRAME).to_batches(700),
        lambda: ((X[at : at + 99], Y[at : at + 99]) for at in range(0, 5000, 99)),
    ],
)
def test_every_container_gives_the_same_fit(make):
    np.testing.assert_allclose(weir.regress(make()).estimates, EXPECTED, rtol=1e-10)


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas, pa.Table.from_pandas])
def test_a_frame_is_read_as_its_csv_is(convert, tmp_path):
    frame = FRAME.assign(
        site=RANDOM.choice(np.array(["north", "south", None]), 5000),
        flag=X[:, 0] > 1,
        count=pd.array([None, *range(4999)], "Int64"),
        time=pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM.integers(0, 999, 5000), "ns"),
    )
    frame.to_csv(tmp_path / "a.csv", index=False)
    from_file = weir.regress(tmp_path / "a.csv", target="y")
    fit = weir.regress(convert(frame), target="y")
    assert [row.name for row in fit.coefficients] == [row.name for row in from_file.coefficients]
    assert fit.dropped_rows == from_file.dropped_rows > 0
    np.testing.assert_allclose(fit.estimates, from_file.estimates, rtol=1e-8)


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("unit", [1, 1j])
def test_eigs_agrees_with_numpy(convert, unit):
    half = RANDOM.standard_normal((300, 300)) + unit * RANDOM.standard_normal((300, 300))
    matrix = half + half.conj().T
    values, vectors = np.linalg.eigh(matrix)
    result = weir.eigs(convert(matrix), 2, sparsity=300, which="smallest")
    np.testing.assert_allclose(result.values, values[:2])
    pair = result.pairs[0]
    assert abs(np.vdot(vectors[pair.ids, 0], pair.weights)) == pytest.approx(1)


def test_a_frame_is_an_edge_list_for_eigs():
    result = weir.eigs(pd.DataFrame({"from": ["hub"] * 4, "to": list("abcd")}), 1)
    assert (result.edges, result.pairs[0].indices[0]) == ("once", "hub")
    assert result.values == pytest.approx([2])


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array, pd.DataFrame])
def test_pca_agrees_with_numpy(convert):
    expected = np.linalg.eigvalsh(np.cov(TABLE.T))[::-1]
    np.testing.assert_allclose(weir.pca(convert(TABLE)).values, expected)
    np.testing.assert_allclose(weir.pca(convert(TABLE.T), samples="columns").values, expected)


def test_sketches_merge_and_share_their_state_with_the_command(tmp_path):
    left = weir.RegressionSketch().update(FRAME[:2000])
    pickle.loads(pickle.dumps(left)).save(tmp_path / "state")
    FRAME[2000:4000].to_csv(tmp_path / "more.csv", index=False)
    command = [os.environ["WEIR"], "regress", "more.csv", "--resume", "state", "--save", "state"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    total = weir.load(tmp_path / "state").merge(weir.RegressionSketch().update(FRAME[4000:]))
    np.testing.assert_allclose(total.solve().estimates, EXPECTED, rtol=1e-10)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: weir.regress("missing.csv"), FileNotFoundError, "missing.csv"),
        (lambda: weir.regress(FRAME, target="z"), ValueError, "no column 'z'"),
        (lambda: weir.regress(X, Y[1:]), ValueError, "number of rows"),
        (lambda: weir.regress([[1, 2], [np.inf, 3]]), ValueError, "record 1"),
        (lambda: weir.regress(TABLE, method="best"), ValueError, "exact, stacked"),
        (lambda: weir.regress(TABLE, memory="1M"), MemoryError, "too small"),
        (lambda: weir.regress(TABLE, intercpt=False), TypeError, "intercpt"),
        (lambda: weir.regress(5), TypeError, "int"),
        (lambda: weir.eigs(X), ValueError, "not square"),
        (lambda: weir.eigs(X[:4]), ValueError, "not symmetric"),
        (lambda: weir.eigs(np.full((2, 2), np.nan)), ValueError, "NaN"),
    ],
)
def test_errors_become_fitting_exceptions(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_arrays_are_not_copied():
    features, target = np.tile(X, (100, 1)), np.tile(Y, 100)
    tracemalloc.start()
    weir.regress(features, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < target.nbytes / 10


def test_other_threads_run_during_a_read_and_ctrl_c_ends_it(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    ended = threading.Event()

    def produce():
        with open(tmp_path / "pipe", "w") as pipe:
            # More than a pipe holds, so the reader has begun when this returns.
            pipe.write("1,2\n3,5\n" * 300_000)
            pipe.flush()
            os.kill(os.getpid(), signal.SIGINT)
            ended.wait(30)

    threading.Thread(target=produce).start()
    sketch = weir.RegressionSketch()
    with pytest.raises(KeyboardInterrupt):
        sketch.update(tmp_path / "pipe")
    ended.set()
    with pytest.warns(UserWarning, match="not read to its end"):
        assert sketch.solve().estimates == pytest.approx([0.5, 1.5])


def test_whole_vectors_are_an_array_with_a_row_for_each_row_of_the_matrix():
    half = sp.random_array((3000, 3000), density=0.0005, dtype=complex, rng=RANDOM)
    matrix = (half + half.conj().T).tocsr()
    result = weir.eigs(matrix, k=3, vectors=True, sparsity="all")
    assert np.array_equal(result.vector_ids, np.arange(3000))
    assert np.allclose(matrix @ result.vectors, result.vectors * result.values, atol=1e-9)
    assert np.allclose(result.vectors[result.pairs[0].ids, 0], result.pairs[0].weights)
    assert weir.eigs(matrix, k=1).vectors is None


def test_whole_vectors_name_their_rows():
    edges = pd.DataFrame({"from": ["a", "a"], "to": ["b", "c"], "weight": [3.0, 4.0]})
    result = weir.eigs(edges, k=1, vectors=True)
    by_name = dict(zip(result.vector_names, result.vectors[:, 0] * 50**0.5, strict=True))
    assert by_name == pytest.approx({"a": 5, "b": 3, "c": 4})


def test_scratch_makes_a_large_matrix_exact_and_its_limit_warns(tmp_path):
    half = sp.random_array((20_000, 20_000), density=0.002, rng=RANDOM)
    result = weir.eigs(half + half.T, k=1, memory="48M", scratch=tmp_path, tolerance=1e-8)
    assert (result.method, result.scratch_bytes > 0) == ("exact", True)
    with pytest.warns(UserWarning, match="limit"):
        assert weir.eigs(half + half.T, k=1, memory="48M", scratch_limit="1M").method != "exact"


def test_ctrl_c_ends_a_long_solve():
    path = sp.diags_array([np.ones(300_000)] * 2, offsets=[-1, 1])
    sketch = weir.EigenSketch().update(path)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        sketch.solve(2)


def test_a_pickled_sketch_stays_off_the_disk():
    half = sp.random_array((20_000, 20_000), density=0.002, rng=RANDOM)
    sketch = pickle.loads(pickle.dumps(weir.EigenSketch(memory="48M", scratch="none")))
    assert sketch.update(half + half.T).solve(1).scratch_bytes == 0


def test_na_names_the_marks_of_a_missing_value(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y\n1,4\n2,7\n-99,0\n3,10\n")
    fit = weir.regress(path, na=["-99"])
    assert (fit.rows, fit.dropped_rows) == (3, 1)


def test_exact_pairs_have_ranks():
    assert [pair.rank for pair in weir.eigs(np.diag([1.0, 3.0, 2.0]), k=2).pairs] == [1, 2]
