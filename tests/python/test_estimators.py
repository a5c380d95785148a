import numpy as np
from sklearn import decomposition, linear_model
from sklearn.utils.estimator_checks import parametrize_with_checks
from weir.estimators import LinearRegression, SparsePCA

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((600, 5)) * [1, 2, 3, 4, 5] + 10
Y = X.sum(axis=1) + RANDOM.standard_normal(600)


@parametrize_with_checks([LinearRegression(), SparsePCA(2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_batches_give_the_ridge_fit_of_all_rows():
    weights = RANDOM.uniform(0, 2, 600)
    model = LinearRegression(alpha=30)
    for rows in np.split(np.arange(600), 3):
        model.partial_fit(X[rows], Y[rows], weights[rows])
    np.testing.assert_allclose(
        model.predict(X), linear_model.Ridge(30).fit(X, Y, weights).predict(X)
    )


def test_batches_give_the_components_of_all_rows():
    model = SparsePCA(2)
    for rows in np.split(X, 3):
        model.partial_fit(rows)
    reference = decomposition.PCA(2).fit(X)
    np.testing.assert_allclose(model.explained_variance_ratio_, reference.explained_variance_ratio_)
    np.testing.assert_allclose(abs(model.transform(X)), abs(reference.transform(X)), atol=1e-9)


def test_a_fitted_estimator_keeps_its_parameters_and_none_means_all_components():
    rows = np.random.default_rng(1).standard_normal((50, 9))
    model = SparsePCA(None).fit(rows)
    scores = model.transform(rows)
    assert scores.shape == (50, 9)
    np.testing.assert_array_equal(model.set_params(n_components=2).transform(rows), scores)
