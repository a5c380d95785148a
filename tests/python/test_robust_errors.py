import numpy as np
import pandas as pd
import pytest
import weir
from factor_support import answer, command
from model_support import assert_fit, column_of, panel, reference, written
from scipy import stats

DATA = panel()


def wald(want, weights, values=0):
    weights = np.array(weights, float)
    misses = weights @ want.estimates - values
    f = misses @ np.linalg.solve(weights @ want.covariance @ weights.T, misses) / len(weights)
    return f, stats.f.sf(f, len(weights), want.test_freedom)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    ("effects", "clusters", "nested"),
    [
        ("", "", ""),
        ("", "firm", ""),
        ("", "firm year", ""),
        ("", "firm^year", ""),
        ("", "worker firm year", ""),
        ("worker", "", ""),
        ("worker firm", "", ""),
        ("worker", "firm", ""),
        ("worker firm", "firm", "firm"),
        ("firm year", "region", "firm"),
        ("firm^shift year", "firm", "firm^shift"),
        ("worker firm year", "worker firm", "worker firm"),
        # If all clusters are effects, fixest goes by their names, and misses that firms are nested.
        ("firm region", "region", "region"),
    ],
)
def test_errors_are_those_of_the_sandwich(effects, clusters, nested, weights):
    effects, clusters = effects.split(), clusters.split()
    options = {"cluster": clusters} if clusters else {"vcov": "hc1"}
    formula = "y ~ x + z" + (" | " + " + ".join(effects) if effects else "")
    fit = weir.regress(DATA, formula=formula, weights=weights, **options)
    want = reference(DATA, ["x", "z"], effects, weights, "hc1", clusters, nested.split())
    assert_fit(fit, want)
    assert fit.vcov == ("cluster" if clusters else "hc1")
    assert [way.name for way in fit.cluster_ways] == clusters
    np.testing.assert_allclose(fit.covariance, want.covariance, rtol=1e-6)
    slopes = np.eye(len(want.estimates))[-2:]
    np.testing.assert_allclose([fit.f, fit.f_p], wald(want, slopes), rtol=1e-5)


def test_a_negative_variance_of_two_way_clusters_is_mended():
    data = DATA.assign(noise=np.random.default_rng(1).standard_normal(len(DATA)))
    features = ["x", "z", "w", "noise"]
    with np.errstate(invalid="ignore"):
        want = reference(data, features, clusters=["site", "shift"])
    values, vectors = np.linalg.eigh(want.covariance)
    assert values[0] < -1e-6
    with pytest.warns(UserWarning, match="negative eigenvalues"):
        fit = weir.regress(data, target="y", features=features, cluster="site,shift")
    np.testing.assert_allclose(fit.covariance, vectors * values.clip(0) @ vectors.T, atol=1e-10)
    assert np.isnan(fit.f)


def test_a_cluster_column_may_have_a_comma_and_two_spellings(tmp_path):
    spelled = DATA.firm.astype(str) + np.where(DATA.index % 2, ".0", "")
    data = DATA.assign(firm=spelled.mask(DATA.firm == 0, "none"))[["x", "firm", "y"]]
    path = written(data.rename(columns={"firm": "firm, id"}), tmp_path / "a.csv")
    fit = answer("regress", path, "--cluster", "`firm, id`")
    assert fit["cluster_ways"] == [{"name": "firm, id", "groups": 36}]
    assert_fit(fit, reference(DATA, ["x"], clusters=["firm"]))


def test_rows_are_kept_once_the_sums_of_clusters_fill_their_share(tmp_path):
    rng = np.random.default_rng(2)
    features = [f"x{at}" for at in range(8)]
    data = pd.DataFrame(rng.standard_normal((150_000, 8)), columns=features)
    data["id"] = rng.integers(0, 60_000, len(data))
    data["y"] = data[features].sum(axis=1) + np.sin(data.id) + rng.standard_normal(len(data))
    want = reference(data, features, clusters=["id"])
    np.save(tmp_path / "a.npy", data)
    call = ["regress", tmp_path / "a.npy", "--cluster=x9", "--memory=48M"]
    fit = answer(*call, "--scratch", tmp_path, "--save", tmp_path / "fit.state")
    assert fit["scratch_bytes"] > 0
    assert_fit(fit, want)
    assert_fit(answer("solve", tmp_path / "fit.state"), want)
    assert "clusters have filled" in command(*call, "--scratch=none", status=1).stderr


def test_a_few_clusters_need_no_scratch():
    fit = weir.regress(DATA, formula="y ~ x + z", cluster="firm", scratch="none")
    assert_fit(fit, reference(DATA, ["x", "z"], clusters=["firm"]))


@pytest.mark.parametrize(
    "model",
    [
        ["y ~ x", "--vcov=hc1"],
        ["y ~ x", "--cluster=a,b"],
        ["y ~ x | a", "--cluster=a"],
        ["y ~ x | a + b"],
        ["y ~ x", "--method=stacked", "--refine"],
    ],
    ids=" ".join,
)
def test_a_lack_of_scratch_is_told_before_any_row_is_read(model):
    faulty = "y,x,a,b\n1,2,3,4\n1,2\n"
    done = command("regress", "-", "--scratch=none", "--formula", *model, input=faulty, status=2)
    assert "needs the rows a second time" in done.stderr
    assert "--scratch" in done.stderr


@pytest.mark.parametrize("cluster", [None, "region"])
def test_hypotheses_and_intervals_follow_the_covariance(cluster):
    data = DATA.assign(north=DATA.site == "north", west=DATA.site == "west")
    want = reference(data, ["x", "z", "north", "west"], clusters=[cluster] if cluster else [])
    hypotheses = {
        "site": ([[0, 0, 0, 1, 0], [0, 0, 0, 0, 1]], 0),
        "z": ([[0, 0, 1, 0, 0]], 0),
        "x == -4 * z": ([[0, 1, 4, 0, 0]], 0),
        "(x + z) / 2 == 1.5 & `site=west` - 1 == `site=north`": (
            [[0, 0.5, 0.5, 0, 0], [0, 0, 0, -1, 1]],
            [1.5, 1],
        ),
        "(intercept) == 1": ([[1, 0, 0, 0, 0]], 1),
    }
    fit = weir.regress(
        DATA, formula="y ~ x + z + site", cluster=cluster, test=list(hypotheses), confidence=0.9
    )
    for test, (text, (weights, values)) in zip(fit.tests, hypotheses.items(), strict=True):
        assert (test.hypothesis, test.restrictions) == (text, len(weights))
        np.testing.assert_allclose([test.f, test.p], wald(want, weights, values), rtol=1e-7)
    student = stats.t(want.test_freedom)
    margin = student.ppf(0.95) * want.errors
    np.testing.assert_allclose(column_of(fit, "ci_low"), want.estimates - margin)
    np.testing.assert_allclose(column_of(fit, "ci_high"), want.estimates + margin)
    np.testing.assert_allclose(
        column_of(fit, "p"), 2 * student.sf(abs(want.estimates / want.errors))
    )


@pytest.mark.parametrize(
    ("hypothesis", "note"),
    [
        ("xx == 0", "nearest is 'x'"),
        ("x * z == 0", "must be linear"),
        ("x == 0 & 2 * x == 0", "repeat each other"),
        ("twice == 0", "aliased"),
    ],
)
def test_a_hypothesis_that_cannot_be_tested_does_not_cost_the_fit(hypothesis, note):
    with pytest.warns(UserWarning, match=note):
        fit = weir.regress(
            DATA.assign(twice=2 * DATA.x), formula="y ~ x + z + twice", test=[hypothesis, "z"]
        )
    assert np.isnan(fit.tests[0].f)
    assert fit.tests[1].f == pytest.approx(wald(reference(DATA, ["x", "z"]), [[0, 0, 1]])[0])


def test_a_state_answers_new_tests_and_gives_the_covariance(tmp_path):
    path, state = written(DATA, tmp_path / "a.csv"), tmp_path / "fit.state"
    call = ["regress", path, "--formula", "y ~ x + I(2 * x) + z", "--vcov=hc1", "--save", state]
    assert "covariance" not in answer(*call, "--no-covariance")
    fit = answer("solve", state, "--test", "z == -1")
    want = reference(DATA, ["x", "z"], vcov="hc1")
    with_aliased = np.insert(np.insert(want.covariance, 2, np.nan, 0), 2, np.nan, 1)
    np.testing.assert_allclose(np.array(fit["covariance"], float), with_aliased)
    assert fit["tests"][0]["f"] == pytest.approx(wald(want, [[0, 0, 1]], -1)[0])


def test_a_large_covariance_is_given_only_on_request():
    rng = np.random.default_rng(3)
    x, y = rng.standard_normal((400, 200)), rng.standard_normal(400)
    assert weir.regress(x, y).covariance is None
    assert weir.regress(x, y, intercept=False).covariance.shape == (200, 200)
    want = reference(pd.DataFrame(x).assign(y=y), range(200)).covariance
    np.testing.assert_allclose(weir.regress(x, y, covariance=True).covariance, want, atol=1e-12)
