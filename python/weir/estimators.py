"""Estimators that follow scikit-learn, and can be fitted a batch at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from ._results import Components, Fit
from ._sketches import PcaSketch, RegressionSketch

Floats = NDArray[np.float64]


class _Streaming(BaseEstimator):  # type: ignore[misc]
    """Batches go into `sketch_`, and it is solved when a result is first asked for."""

    def _begin(self) -> None:
        self.__dict__.pop("sketch_", None)

    def _check(self, *arrays: Any, reset: bool = False, **options: Any) -> Any:
        return validate_data(self, *arrays, reset=reset, accept_sparse="csr", **options)

    def _expect(self) -> None:
        """Fixes the options of the next solve, so that `set_params` cannot alter a fit."""
        self._solve_options = self._options_of_solve()
        self._solved = []

    def _result(self) -> Any:
        check_is_fitted(self)
        if not self._solved:
            self._solved.append(self.sketch_.solve(**self._solve_options))
        return self._solved[0]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "sketch_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_solved": []}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # An estimator that an earlier release pickled solves by its parameters.
        if "sketch_" in state and "_solve_options" not in state:
            self._expect()
            self._has_intercept = state.get("fit_intercept", False)

    def _options_of_solve(self) -> dict[str, Any]:
        raise NotImplementedError

    _solved: list[Any]


class LinearRegression(RegressorMixin, _Streaming):  # type: ignore[misc]
    """Least squares with the penalty `alpha`. An aliased feature gets the coefficient 0."""

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        alpha: float = 0.0,
        method: str = "exact",
        memory: str = "512M",
    ) -> None:
        self.fit_intercept = fit_intercept
        self.alpha = alpha
        self.method = method
        self.memory = memory

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "LinearRegression":
        self._begin()
        self.partial_fit(X, y, sample_weight)
        self._result()
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> "LinearRegression":
        """Either every batch has weights, or none has."""
        first = not self.__sklearn_is_fitted__()
        X, y = self._check(X, y, reset=first, y_numeric=True)
        weighted = sample_weight is not None
        if first:
            self.sketch_ = RegressionSketch(
                memory=self.memory,
                method=self.method,
                intercept=self.fit_intercept,
                weights="weight" if weighted else None,
            )
            self._has_intercept = self.fit_intercept
        self._expect()
        self.sketch_.update((X, y, sample_weight))
        return self

    def _options_of_solve(self) -> dict[str, Any]:
        return {"ridge": self.alpha}

    @property
    def fit_(self) -> Fit:
        """Standard errors, tests and the rest."""
        fit: Fit = self._result()
        return fit

    @property
    def coef_(self) -> Floats:
        return np.nan_to_num(self.fit_.estimates[int(self._has_intercept) :])

    @property
    def intercept_(self) -> float:
        return float(self.fit_.estimates[0]) if self._has_intercept else 0.0

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(self._check(X) @ self.coef_ + self.intercept_)


class SparsePCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Streaming):  # type: ignore[misc]
    """Unit directions of high variance, with `sparsity` features each.

    An unresolved one is all zeros. `explained_variance_` is the variance along each.
    `n_components=None` asks for as many as there are features.
    """

    def __init__(
        self,
        n_components: int | None = 6,
        *,
        sparsity: int = 100,
        method: str = "auto",
        memory: str = "512M",
    ) -> None:
        self.n_components = n_components
        self.sparsity = sparsity
        self.method = method
        self.memory = memory

    def fit(self, X: Any, y: Any = None) -> "SparsePCA":
        self._begin()
        self.partial_fit(X)
        self._components()
        return self

    def partial_fit(self, X: Any, y: Any = None) -> "SparsePCA":
        first = not self.__sklearn_is_fitted__()
        X = self._check(X, reset=first)
        if first:
            self.sketch_ = PcaSketch(memory=self.memory, method=self.method)
            self.n_samples_seen_ = 0
            self.mean_ = np.zeros(X.shape[1])
        self._expect()
        self.sketch_.update(X)
        self.n_samples_seen_ += X.shape[0]
        sums = np.asarray(X.sum(axis=0, dtype=float)).ravel()
        self.mean_ = self.mean_ + (sums - X.shape[0] * self.mean_) / self.n_samples_seen_
        return self

    def _options_of_solve(self) -> dict[str, Any]:
        count = self.n_features_in_ if self.n_components is None else self.n_components
        return {"k": count, "sparsity": self.sparsity}

    def _components(self) -> Components:
        check_is_fitted(self)
        if self.n_samples_seen_ < 2:
            raise ValueError("a covariance needs more than 1 sample")
        components: Components = self._result()
        return components

    @property
    def components_(self) -> Floats:
        pairs = self._components().pairs
        dense = np.zeros((len(pairs), self.n_features_in_))
        for row, pair in zip(dense, pairs, strict=True):
            direction = pair.sparse or pair
            row[direction.ids] = direction.weights
        return dense

    @property
    def explained_variance_(self) -> Floats:
        pairs = self._components().pairs
        return np.array([p.sparse.variance if p.sparse else p.value for p in pairs], float)

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self.explained_variance_ / self._components().total_variance

    @property
    def _n_features_out(self) -> int:
        return len(self._components().pairs)

    def transform(self, X: Any) -> Floats:
        loadings = self.components_.T
        return np.asarray(self._check(X) @ loadings - self.mean_ @ loadings)
