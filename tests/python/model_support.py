"""What the tests of formulas, effects and errors share: data, and least squares by the book."""

import json
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
from factor_support import command
from threadpoolctl import ThreadpoolController

# On busy cores, BLAS's threads make these small solves many times slower.
on_one_thread = ThreadpoolController().wrap(limits=1)


def panel(seed=0, rows=600):
    """Regressors and noise depend on the groups, and each firm lies in one region."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "worker": rng.integers(0, rows // 4, rows),
            "firm": rng.integers(0, 36, rows),
            "year": rng.integers(2000, 2012, rows),
            "site": rng.choice(["west", "east", "north"], rows),
            "shift": rng.choice(["late", "early"], rows),
            "w": rng.uniform(0.2, 3, rows),
            "z": rng.standard_normal(rows),
        }
    )
    data["region"] = data.firm // 3
    effects = np.sin(data.worker) + np.cos(data.firm) + data.year % 3
    data["x"] = rng.standard_normal(rows) + effects
    noise = rng.standard_normal(rows) * (0.5 + abs(data.z))
    data["y"] = 2 * data.x - data.z + 3 * effects + (data.site == "west") + noise
    return data


def written(data, path):
    data.to_csv(path, index=False)
    return path


def answers(*words):
    return list(map(json.loads, command(*words, "--json").stdout.splitlines()))


def column_of(result, field):
    """A field of each coefficient, from the JSON or from a Fit."""
    if isinstance(result, dict):
        return np.array([row[field] for row in result["coefficients"]])
    return np.array([getattr(row, field) for row in result.coefficients])


def codes(data, names):
    """Numbers the groups of "a" or "a^b"."""
    return data.groupby(names.split("^")).ngroup().to_numpy()


def without_singletons(data, effects):
    alone = np.zeros(len(data), bool)
    for effect in effects:
        groups = codes(data, effect)
        alone |= np.bincount(groups)[groups] == 1
    return without_singletons(data[~alone], effects) if alone.any() else data


def dummies(data, effects):
    groups = [codes(data, effect) for effect in effects]
    return np.hstack([np.eye(each.max() + 1)[each] for each in groups])


def sandwich_of_clusters(scores, ways):
    meat = 0
    for count in range(1, len(ways) + 1):
        for some in combinations(ways, count):
            sums = pd.DataFrame(scores).groupby(list(some)).sum().to_numpy()
            meat = meat + (-1) ** (count + 1) * sums.T @ sums
    return meat


@on_one_thread
def reference(data, features, effects=(), weights=None, vcov="iid", clusters=(), nested=()):
    """The fit of y with a dummy for each group, or else an intercept, by fixest's rules.

    `nested` are the effects that the clusters' correction does not count.
    """
    data = without_singletons(data, effects)
    n = len(data)
    w = data[weights].to_numpy() if weights else np.ones(n)
    root = np.sqrt(w)[:, None]
    both = data[[*features, "y"]].to_numpy(float) * root
    if effects:
        groups = dummies(data, effects) * root
        both = both - groups @ np.linalg.lstsq(groups, both, rcond=1e-10)[0]
    else:
        both = np.c_[root, both]
    x, y = both[:, :-1], both[:, -1]
    beta = np.linalg.lstsq(x, y)[0]
    residuals = y - x @ beta
    counts = {effect: codes(data, effect).max() + 1 for effect in effects}
    k = len(beta) + (1 if effects else 0) + sum(count - 1 for count in counts.values())
    rss = residuals @ residuals
    bread = np.linalg.inv(x.T @ x)
    scores = x * residuals[:, None]
    covariance, test_freedom = bread * rss / (n - k), n - k
    if vcov == "hc1":
        covariance = bread @ scores.T @ scores @ bread * n / (n - k)
    if clusters:
        ways = [codes(data, name) for name in clusters]
        g = min(way.max() + 1 for way in ways)
        counted = k - sum(counts[effect] - 1 for effect in nested)
        covariance = bread @ sandwich_of_clusters(scores, ways) @ bread
        covariance *= g / (g - 1) * (n - 1) / (n - counted)
        test_freedom = g - 1
    return SimpleNamespace(
        rows=n,
        groups=counts,
        estimates=beta,
        covariance=covariance,
        errors=np.sqrt(np.diag(covariance)),
        rss=rss,
        r2=1 - rss / (w @ (data.y - np.average(data.y, weights=w)) ** 2),
        within_r2=1 - rss / (y @ y),
        freedom=n - k,
        test_freedom=test_freedom,
    )


def assert_fit(fit, want, rtol=1e-7):
    got = SimpleNamespace(**fit) if isinstance(fit, dict) else fit
    assert got.rows == want.rows
    assert got.degrees_of_freedom == want.freedom
    assert got.test_degrees_of_freedom == want.test_freedom
    np.testing.assert_allclose(column_of(fit, "estimate"), want.estimates, rtol=rtol)
    np.testing.assert_allclose(column_of(fit, "std_error"), want.errors, rtol=rtol)
    np.testing.assert_allclose([got.rss, got.r2], [want.rss, want.r2], rtol=rtol)
