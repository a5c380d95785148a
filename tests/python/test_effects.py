import numpy as np
import pandas as pd
import pytest
import weir
from factor_support import answer, command
from model_support import (
    assert_fit,
    column_of,
    dummies,
    on_one_thread,
    panel,
    reference,
    without_singletons,
    written,
)

DATA = panel()


def formula_of(effects, terms="x + z"):
    return f"y ~ {terms} | {' + '.join(effects)}"


def with_values(worker, firm):
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"worker": worker, "firm": firm})
    data["x"] = rng.standard_normal(len(data)) + data.firm / 10
    data["z"] = rng.standard_normal(len(data))
    data["y"] = data.x - data.z + np.sin(data.worker) + data.firm + rng.standard_normal(len(data))
    return data.sample(frac=1, random_state=0)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    "effects",
    [
        ["worker"],
        ["firm^year"],
        ["firm", "worker"],
        ["year", "worker", "firm"],
        ["site", "firm^shift"],
    ],
    ids="+".join,
)
def test_absorbing_equals_a_dummy_for_each_group(effects, weights):
    fit = weir.regress(DATA, formula=formula_of(effects), weights=weights)
    want = reference(DATA, ["x", "z"], effects, weights)
    assert_fit(fit, want)
    assert [(each.name, each.groups) for each in fit.effects] == list(want.groups.items())
    assert fit.singletons == len(DATA) - want.rows
    assert fit.within_r2 == pytest.approx(want.within_r2)


@pytest.mark.parametrize("effects", [["firm"], ["firm", "year"]], ids="+".join)
def test_factors_and_unusable_rows_go_with_effects(effects):
    data = DATA.assign(w=DATA.w.mask(DATA.index % 9 == 0, 0), firm=DATA.firm.mask(DATA.z > 1.5))
    fit = weir.regress(data, formula=formula_of(effects, "site + x:shift"), weights="w")
    kept = data[(data.w > 0) & data.firm.notna()]
    late = kept["shift"] == "late"
    columns = {"north": kept.site == "north", "west": kept.site == "west"}
    columns |= {"early": kept.x * ~late, "late": kept.x * late}
    assert_fit(fit, reference(kept.assign(**columns), list(columns), effects, "w"))
    assert fit.dropped_rows == len(data) - len(kept)


def test_singletons_are_dropped_along_a_whole_path():
    steps = np.arange(101)
    data = with_values(
        np.r_[np.arange(120) // 6, 19 + (steps + 1) // 2], np.r_[np.arange(120) % 5, 5 + steps // 2]
    )
    fit = weir.regress(data, formula=formula_of(["worker", "firm"]))
    assert fit.singletons == len(steps)
    assert_fit(fit, reference(data, ["x", "z"], ["worker", "firm"]))


@pytest.mark.parametrize("shape", ["chain", "islands"])
def test_poorly_connected_groups_converge(shape):
    row = np.arange(600)
    worker = row // 4
    firm = worker + row % 2 if shape == "chain" else worker // 10 * 3 + row % 3
    data = with_values(worker, firm)
    fit = weir.regress(data, formula=formula_of(["worker", "firm"]))
    assert_fit(fit, reference(data, ["x", "z"], ["worker", "firm"]))


@pytest.mark.parametrize("effects", [["worker"], ["worker", "firm"]], ids="+".join)
def test_what_the_effects_explain_is_aliased(effects):
    fixed = 1000 + sum(np.sqrt(DATA[effect]) for effect in effects)
    data = DATA.assign(fixed=fixed, mixed=fixed + DATA.x / 3)
    fit = weir.regress(data, formula=formula_of(effects, "fixed + x + mixed + z"))
    want = reference(data, ["x", "z"], effects)
    assert fit.degrees_of_freedom == want.freedom
    for field, (x, z) in [("estimate", want.estimates), ("std_error", want.errors)]:
        np.testing.assert_allclose(column_of(fit, field), [np.nan, x, np.nan, z], rtol=1e-7)


def test_a_fit_of_nothing_but_singletons_fails():
    with pytest.raises(ValueError, match="all 600 are alone"):
        weir.regress(DATA.assign(row=DATA.index), formula="y ~ x | row")


SPELLINGS = {
    "text": lambda ids: "id " + ids.astype(str),
    "sparse numbers": lambda ids: (ids - 50) * 10**12,
    "fractions": lambda ids: ids / 8,
    "long numbers": lambda ids: ids + 2**62,
    "with and without .0": lambda ids: ids.astype(str) + np.where(ids.index % 2, ".0", ""),
    "leading zeros": lambda ids: np.where(ids % 2, "00", "") + (ids // 2).astype(str),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("effects", [["worker"], ["worker", "firm"]], ids="+".join)
def test_ids_may_be_spelled_in_any_way(effects, spelling, tmp_path):
    path = written(DATA.assign(worker=SPELLINGS[spelling](DATA.worker)), tmp_path / "a.csv")
    fit = answer("regress", path, "--formula", formula_of(effects))
    assert_fit(fit, reference(DATA, ["x", "z"], effects))


def test_ids_may_turn_from_numbers_to_text(tmp_path):
    data = panel(1, 20_000)
    late = (data.index > 19_000) & (data.firm < 5)
    data["firm"] = np.where(late, "new-", "") + data.firm.astype(str)
    want = reference(data, ["x", "z"], ["firm", "year"])
    whole = [written(data, tmp_path / "a.csv")]
    parts = [written(data[:19_000], tmp_path / "b.csv"), written(data[19_000:], tmp_path / "c.csv")]
    for inputs in (whole, parts):
        fit = answer("regress", *inputs, "--formula", formula_of(["firm", "year"]), "--memory=48M")
        assert_fit(fit, want)


def test_numeric_ids_that_a_double_would_confuse_are_refused():
    rows = np.c_[2.0**53 - 1 - DATA.firm, DATA.x, DATA.y]
    assert_fit(weir.regress(rows, formula="x3 ~ x2 | x1"), reference(DATA, ["x"], ["firm"]))
    rows[9, 0] = 2**53
    for options in ({"formula": "x3 ~ x2 | x1"}, {"cluster": "x1"}):
        with pytest.raises(ValueError, match=r"record 9,.*too many digits"):
            weir.regress(rows, **options)


def test_one_effect_needs_no_scratch():
    fit = weir.regress(DATA, formula="y ~ x + z | worker", scratch="none")
    assert_fit(fit, reference(DATA, ["x", "z"], ["worker"]))


def test_one_effect_may_have_more_groups_than_fit_in_memory(tmp_path):
    rng = np.random.default_rng(4)
    group = rng.integers(0, 500_000, 1_000_000)
    x = rng.standard_normal(len(group)) + np.sin(group)
    y = 2 * x + np.sin(group) + rng.standard_normal(len(group))
    np.save(tmp_path / "a.npy", np.c_[group, x, y])
    call = ["regress", tmp_path / "a.npy", "--formula", "x3 ~ x2 | x1", "--memory=48M"]
    fit = answer(*call, "--scratch", tmp_path)
    assert fit["scratch_bytes"] > 0

    sizes = np.bincount(group)
    x, y = (each - np.bincount(group, each)[group] / sizes[group] for each in (x, y))
    slope = x @ y / (x @ x)
    variance = ((y - slope * x) ** 2).sum() / (len(x) - np.count_nonzero(sizes) - 1)
    assert fit["singletons"] == (sizes == 1).sum()
    assert fit["effects"][0]["groups"] == (sizes > 1).sum()
    assert column_of(fit, "estimate") == pytest.approx([slope], rel=1e-10)
    assert column_of(fit, "std_error") == pytest.approx([np.sqrt(variance / (x @ x))], rel=1e-10)
    assert "scratch" in command(*call, "--scratch=none", status=1).stderr


@pytest.mark.parametrize("effects", [["worker"], ["worker", "firm", "year"]], ids="+".join)
def test_predict_adds_the_effects_of_known_groups(effects):
    sketch = weir.RegressionSketch(formula=formula_of(effects), weights="w").update(DATA)
    kept = without_singletons(DATA, effects)
    columns, root = np.c_[kept.x, kept.z, dummies(kept, effects)], np.sqrt(kept.w.to_numpy())
    beta = on_one_thread(np.linalg.lstsq)(columns * root[:, None], kept.y * root, rcond=1e-10)[0]
    want = pd.Series(columns @ beta + beta[0], kept.index).reindex(range(len(DATA) + 1))
    new = pd.concat([DATA.assign(x=DATA.x + 1), DATA[:1].assign(worker=-1)])
    with pytest.warns(UserWarning, match=f"cannot estimate {want.isna().sum()} rows"):
        np.testing.assert_allclose(sketch.predict(new.drop(columns=["y", "w"])), want, atol=1e-8)


def test_predict_gives_nothing_across_unconnected_groups(tmp_path):
    worker, firm = np.array([[0, 0, 1, 1, 2, 2, 3, 3] * 3, [0, 1, 1, 2, 3, 4, 3, 4] * 3])
    data = with_values(worker, firm).assign(y=lambda rows: rows.x + 10 * rows.worker + rows.firm)
    state = tmp_path / "fit.state"
    path = written(data, tmp_path / "a.csv")
    command("regress", path, "--formula", "y ~ x | worker + firm", "--save", state)
    done = command("predict", state, "-", input="x,worker,firm\n.5,0,2\n.5,0,3\n.5,3,4\n.5,3,9\n")
    fitted = [float(line.replace("NA", "nan")) for line in done.stdout.split()[1:]]
    np.testing.assert_allclose(fitted, [2.5, np.nan, 34.5, np.nan])
    assert done.stderr.split()[-1] == "2"


@pytest.mark.parametrize(
    ("effects", "words", "errors"),
    [
        (["worker"], [], {}),
        (["worker", "firm"], ["--cluster=firm"], {"clusters": ["firm"], "nested": ["firm"]}),
        (["year"], ["--vcov=hc1"], {"vcov": "hc1"}),
    ],
)
def test_saved_parts_add_up_to_one_pass(effects, words, errors, tmp_path):
    data = DATA.assign(north=DATA.site == "north", west=DATA.site == "west")
    want = reference(data, ["x", "north", "west"], effects, **errors)
    ordered = DATA.sort_values("site", ascending=False)
    paths = [written(ordered[:250], tmp_path / "a.csv"), written(ordered[250:], tmp_path / "b.csv")]
    states = [path.with_suffix(".state") for path in paths]
    for path, state in zip(paths, states, strict=True):
        answer(
            "regress", path, "--formula", formula_of(effects, "x + site"), *words, "--save", state
        )
    assert_fit(answer("regress", *paths, "--resume", states[0]), want)
    for path in paths:
        path.unlink()
    command("merge", *states, "--save", tmp_path / "both.state")
    assert_fit(answer("solve", tmp_path / "both.state"), want)


@pytest.mark.parametrize(
    "model",
    [
        ["y ~ x + site | worker"],
        ["y ~ x + site | worker + firm + year", "--cluster=worker,region", "--weights=w"],
        ["y ~ x * site", "--vcov=hc1"],
        ["y ~ x * site", "--method=stacked", "--refine"],
    ],
    ids=" ".join,
)
def test_threads_do_not_change_a_bit_of_the_fit(model, large_file):
    call = ["regress", large_file, "--memory=64M", "--formula", *model]
    one, four = (answer(*call, "--threads", threads) for threads in (1, 4))
    assert one == four


@pytest.fixture(scope="module")
def large_file(tmp_path_factory):
    return written(panel(5, 100_000).round(3), tmp_path_factory.mktemp("large") / "a.csv")


def test_a_long_chain_with_wild_weights_takes_few_steps():
    rng = np.random.default_rng(3)
    row = np.arange(20_000)
    data = with_values(row // 4, row // 4 + row % 2).assign(
        w=np.exp(4 * rng.standard_normal(len(row)))
    )
    fit = weir.regress(data, formula="y ~ x + z | worker + firm", weights="w")
    # In a graph without cycles, each pair of a worker and a firm has an effect of its own.
    want = weir.regress(data, formula="y ~ x + z | worker^firm", weights="w")
    np.testing.assert_allclose(fit.estimates, want.estimates, rtol=1e-8)
    assert fit.iterations < 100


def test_a_column_is_aliased_across_very_weak_links():
    rng = np.random.default_rng(4)
    island = np.r_[rng.integers(0, 10, 5000), np.arange(9)]
    is_link = np.arange(len(island)) >= 5000
    worker = 100 * island + rng.integers(0, 40, len(island))
    firm = 100 * (island + is_link) + rng.integers(0, 5, len(island))
    data = with_values(worker, firm).sort_index()
    data["z"] = np.sin(worker) + np.cos(firm) + firm // 100
    data["w"] = np.where(is_link, 1e-10, 1)
    fit = weir.regress(data, formula="y ~ x + z | worker + firm", weights="w")
    assert np.isnan(fit.estimates).tolist() == [False, True]
