import io

import numpy as np
import pandas as pd
import pytest
import weir
from factor_support import answer, assert_same_but_for_signs, command, load_rows, values
from model_support import assert_fit, column_of, panel, reference, written

DATA = panel()
SMALL = """id,x,site,day
1,1,north,2020-01-05
2,-2,south,2020-03-01
3,,north,2021-07-09
4,4,,2019-12-31
5,0,o'hare,2020-03-02
"""


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("x > 0", [1, 4]),
        ("!(x > 0)", [2, 5]),
        ("x", [1, 2, 4]),
        ("is.na(x) | is.na(site)", [3, 4]),
        ("x > 0 | site == 'north'", [1, 3, 4]),
        ("!(x > 0 & site == 'south')", [1, 2, 3, 5]),
        ('site != "north"', [2, 5]),
        (r"site %in% c('south', 'o\'hare')", [2, 5]),
        ("!x %in% -2:0", [1, 3, 4]),
        ("site < 'p' && id %% 2 == 1", [1, 3, 5]),
        ("day >= '2020-01-01' & day < '2020-03-02'", [1, 2]),
        ("TRUE", [1, 2, 3, 4, 5]),
    ],
)
def test_convert_keeps_the_rows_for_which_it_is_true(condition, ids):
    done = command("convert", "-", "-", "--to=csv", "--where", condition, input=SMALL)
    assert pd.read_csv(io.StringIO(done.stdout)).id.tolist() == ids


def test_a_fit_may_filter_by_columns_that_it_does_not_use(tmp_path):
    where = "year > 2003 & site != 'east'"
    want = reference(DATA.query(where), ["x"], ["worker"])
    fit = weir.regress(written(DATA, tmp_path / "a.csv"), formula="y ~ x | worker", where=where)
    assert_fit(fit, want)
    assert fit.dropped_rows == 0


def test_a_level_that_is_filtered_out_is_not_the_base(tmp_path):
    path = written(DATA, tmp_path / "a.csv")
    fit = weir.regress(path, target="y", features=["site"], where="site != 'east'")
    kept = DATA[DATA.site != "east"]
    assert column_of(fit, "name").tolist() == ["(intercept)", "site=west"]
    assert_fit(fit, reference(kept.assign(west=kept.site == "west"), ["west"]))


def test_pca_sees_and_scores_only_those_rows(tmp_path):
    path, scores = written(DATA, tmp_path / "a.csv"), tmp_path / "s.npy"
    result = answer(
        "pca", path, "--features=x,z,y", "-k2", "--where=year < 2005", "--scores", scores
    )
    kept = DATA[DATA.year < 2005][["x", "z", "y"]]
    left, sigma, _ = np.linalg.svd(kept - kept.mean(), full_matrices=False)
    np.testing.assert_allclose(values(result), sigma[:2] ** 2 / (len(kept) - 1))
    assert_same_but_for_signs(load_rows(scores)[0], (left * sigma)[:, :2])


def test_svd_sees_only_those_rows(tmp_path):
    data = DATA[["x", "z", "w", "y"]]
    result = answer("svd", written(data, tmp_path / "a.csv"), "-k3", "--where=z > 0")
    assert result["rows"] == (data.z > 0).sum()
    np.testing.assert_allclose(values(result), np.linalg.svdvals(data[data.z > 0])[:3])


def test_libsvm_is_filtered_by_label_and_index(tmp_path):
    data = DATA.assign(z=DATA.z.clip(0))
    lines = (f"{y} 1:{x}" + (f" 2:{z}" if z else "") for y, x, z in data[["y", "x", "z"]].values)
    (tmp_path / "a.svm").write_text("\n".join(lines) + "\n")
    fit = answer("regress", tmp_path / "a.svm", "--where", "label > 0 & `2` < 1")
    assert_fit(fit, reference(data[(data.y > 0) & (data.z < 1)], ["x", "z"]))


def test_resume_and_predict_take_over_the_filter(tmp_path):
    path, state = written(DATA[:300], tmp_path / "a.csv"), tmp_path / "fit.state"
    command("regress", path, "--formula=y ~ x", "--where=year > 2005", "--save", state)
    written(DATA, path)
    want = reference(DATA[DATA.year > 2005], ["x"])
    assert_fit(answer("regress", path, "--resume", state, "--save", state), want)
    for words, rows in [
        ([], DATA[DATA.year > 2005]),
        (["--where=TRUE"], DATA),
        (["--where=site == 'west'"], DATA[DATA.site == "west"]),
    ]:
        done = command("predict", state, path, *words)
        assert ("rows are left out" in done.stderr) == (not words)
        fitted = np.array(done.stdout.split()[1:], float)
        np.testing.assert_allclose(fitted, want.estimates[0] + want.estimates[1] * rows.x)


@pytest.mark.parametrize("row", [7, 29_001])
def test_a_fault_behind_the_filter_has_its_line_in_the_file(row, tmp_path):
    data = panel(1, 30_000)[["x", "w", "y"]].assign(keep=np.arange(30_000) % 2)
    data.loc[[row - 1, row], "w"] = -1
    path = written(data, tmp_path / "a.csv")
    call = ["regress", path, "--formula=y ~ x", "--weights=w", "--where=keep == 1", "--memory=48M"]
    assert f"a.csv: line {row + 2}:" in command(*call, status=1).stderr


@pytest.mark.parametrize("year", [2000, 2011])
def test_a_last_line_without_a_break_is_filtered_too(year, tmp_path):
    data = DATA[["x", "y", "year"]].copy()
    data.loc[299, "year"] = year
    path, state = tmp_path / "a.csv", tmp_path / "fit.state"
    path.write_text(data[:300].to_csv(index=False).rstrip())
    call = ["regress", path, "--formula=y ~ x", "--where=year > 2005"]
    for fit in (answer(*call), answer(*call, "--save", state), answer("solve", state)):
        assert_fit(fit, reference(data[:300].query("year > 2005"), ["x"]))
    written(data, path)
    assert_fit(answer(*call, "--resume", state), reference(data.query("year > 2005"), ["x"]))


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("yaer > 2005", r"character 1 .*'year'"),
        ("year = 2005", r"character 6 .*write =="),
        ("x > 0 and z > 0", r"character 7 .*write &"),
        ("0 < x < 1", r"character 7 .*do not chain"),
        ("x >= 'west'", r"character 6 .*neither a number nor a date"),
        ("year > 3000", r"none of the rows"),
    ],
)
def test_a_mistake_in_a_condition_is_named(condition, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        weir.regress(written(DATA, tmp_path / "a.csv"), formula="y ~ x", where=condition)
