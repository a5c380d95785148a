import numpy as np
import pytest
import scipy.sparse as sp
import weir
from factor_support import answer, command, write_entries
from model_support import column_of, on_one_thread


def problem(seed, rows=400, columns=5000, per_row=25):
    rng = np.random.default_rng(seed)
    x = sp.random_array((rows, columns), density=per_row / columns, rng=rng, format="csr")
    return x, 3 + x @ rng.standard_normal(columns) + rng.standard_normal(rows)


@on_one_thread
def ridge_solution(x, y, ridge, intercept=True, weights=None):
    """The intercept and the slopes, by a direct solve with an equation for each row."""
    w = np.ones(len(y)) if weights is None else weights
    means, mean = (w @ x / w.sum(), w @ y / w.sum()) if intercept else (0 * (w @ x), 0)
    centred = x.toarray() - means
    slopes = centred.T @ np.linalg.solve(centred @ centred.T + np.diag(ridge / w), y - mean)
    return np.r_[mean - means @ slopes, slopes]


def write_libsvm(path, x, y):
    with open(path, "w") as out:
        for label, start, end in zip(y, x.indptr[:-1], x.indptr[1:], strict=True):
            pairs = zip(x.indices[start:end] + 1, x.data[start:end], strict=True)
            print(label, *(f"{index}:{value}" for index, value in pairs), file=out)
    return path


def listed(x):
    """The places of the intercept and of the features that some row has."""
    return np.r_[0, np.unique(x.indices) + 1]


X, Y = problem(0)
WANT = ridge_solution(X, Y, 0.5)


@pytest.mark.parametrize("intercept", [True, False])
def test_a_sparse_matrix_gives_the_ridge_solution(intercept):
    fit = weir.regress(X, Y, ridge=0.5, intercept=intercept)
    want = ridge_solution(X, Y, 0.5, intercept)
    assert fit.vcov == "none"
    np.testing.assert_allclose(fit.estimates, want[0 if intercept else 1 :], atol=1e-7)
    assert fit.rss == pytest.approx(((Y - want[0] - X @ want[1:]) ** 2).sum(), rel=1e-6)


def test_entries_in_any_order_may_have_weights(tmp_path):
    weights = np.random.default_rng(1).uniform(0.2, 3, len(Y))
    path = write_entries(tmp_path / "a.mtx", sp.hstack([X, weights[:, None], Y[:, None]]))
    fit = answer("regress", path, "--weights=x5001", "--ridge=0.5")
    want = ridge_solution(X, Y, 0.5, weights=weights)
    np.testing.assert_allclose(column_of(fit, "estimate"), want, atol=1e-7)


def test_libsvm_is_fitted_and_predicted(tmp_path):
    path, state = write_libsvm(tmp_path / "a.svm", X, Y), tmp_path / "fit.state"
    fit = answer("regress", path, "--ridge=0.5", "--memory=48M", "--save", state)
    assert fit["vcov"] == "none"
    assert column_of(fit, "name")[1:].tolist() == list(map(str, listed(X)[1:]))
    np.testing.assert_allclose(column_of(fit, "estimate"), WANT[listed(X)], atol=1e-7)
    new, labels = problem(1, 30)
    assert not set(new.indices) <= set(X.indices)
    path = write_libsvm(tmp_path / "b.svm", new, labels)
    fitted = command("predict", state, path, "--ridge=0.5").stdout.split()[1:]
    np.testing.assert_allclose(np.array(fitted, float), WANT[0] + new @ WANT[1:], atol=1e-6)


def test_a_narrow_state_goes_on_as_a_wide_one(tmp_path):
    narrow, labels = problem(2, 100, 40, 4)
    narrow.resize(100, X.shape[1])
    paths = [
        write_libsvm(tmp_path / "a.svm", narrow, labels),
        write_libsvm(tmp_path / "b.svm", X, Y),
    ]
    states = [path.with_suffix(".state") for path in paths]
    for path, state, vcov in zip(paths, states, ["iid", "none"], strict=True):
        fit = answer("regress", path, "--ridge=2", "--memory=48M", "--save", state)
        assert fit["vcov"] == vcov
    both = sp.vstack([narrow, X], "csr")
    want = ridge_solution(both, np.r_[labels, Y], 2)[listed(both)]
    resumed = answer("regress", *paths, "--resume", states[0], "--ridge=2")
    command("merge", *states, "--save", tmp_path / "both.state")
    for fit in (resumed, answer("solve", tmp_path / "both.state", "--ridge=2")):
        np.testing.assert_allclose(column_of(fit, "estimate"), want, atol=1e-7)


def test_sketches_merge_and_predict():
    sketch = weir.RegressionSketch().update((X[:150], Y[:150]))
    sketch.merge(weir.RegressionSketch().update((X[150:], Y[150:])))
    new, _ = problem(1, 30)
    np.testing.assert_allclose(sketch.predict(new, ridge=0.5), WANT[0] + new @ WANT[1:], atol=1e-6)


def test_without_ridge_the_rows_must_determine_the_coefficients():
    x, y = problem(3, 6000, 1200, 10)
    fit = weir.regress(x, y, memory="48M")
    assert fit.vcov == "none"
    full = sp.hstack([np.ones((len(y), 1)), x], "csr")
    want = on_one_thread(np.linalg.solve)((full.T @ full).toarray(), full.T @ y)
    np.testing.assert_allclose(fit.estimates, want, atol=1e-6)
    for deficient in [(sp.hstack([x, x[:, [3]] + x[:, [7]]], "csr"), y), (X, Y)]:
        with pytest.raises(ValueError, match=r"do not determine.*ridge"):
            weir.regress(*deficient, memory="48M")


def test_threads_do_not_change_a_bit(tmp_path):
    path = write_libsvm(tmp_path / "a.svm", *problem(4, 20_000, 5000, 8))
    call = ["regress", path, "--ridge=1", "--memory=64M", "--json"]
    assert command(*call, "--threads=1").stdout == command(*call, "--threads=4").stdout


@pytest.mark.parametrize("awkward", ["scales", "target", "column"])
def test_awkward_scales_and_means_converge(awkward):
    x, y = X.tolil(), Y + (1e9 if awkward == "target" else 0)
    if awkward == "scales":
        x = X * np.geomspace(1, 1000, X.shape[1])
    if awkward == "column":
        x[:, 0] = 1.6e9 + np.arange(len(y))[:, None] % 20
    x = sp.csr_array(x)
    want = ridge_solution(x, y, 1)
    np.testing.assert_allclose(weir.regress(x, y, ridge=1).estimates[1:], want[1:], atol=1e-5)
