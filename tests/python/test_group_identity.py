"""A group stays the same whoever else reads its column, and however it is stored."""

import numpy as np
import pandas as pd
import pytest
import weir
from factor_support import answer, command
from model_support import answers, panel, written

DATA = panel()
DATA["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(DATA.year - 2000, "D")
DATA["code"] = [f"{firm // 2:0{1 + 2 * (firm % 2)}}" for firm in DATA.firm]
DATA["version"] = [f"1.{firm + 1}" for firm in DATA.firm]


@pytest.mark.parametrize("column", ["code", "version"])
def test_ids_keep_their_spelling_beside_their_values(tmp_path, column):
    path, formula = written(DATA, tmp_path / "a.csv"), f"y ~ x | {column}"
    alone = answer("regress", path, "--formula", formula)
    assert alone["effects"][0]["groups"] == 36
    assert answer("regress", path, "--formula", formula, "--where", f"{column} >= 0") == alone
    first, second = answers("regress", path, "--formula", formula, "--formula", f"y ~ {column}")
    assert first == alone
    assert [row["name"] for row in second["coefficients"]] == ["(intercept)", column]


def test_text_is_matched_by_its_spelling(tmp_path):
    path = written(DATA, tmp_path / "a.csv")
    fit = answer("regress", path, "--formula", "y ~ x", "--where", 'version == "1.10"')
    assert fit["rows"] == (DATA.version == "1.10").sum()


@pytest.mark.parametrize("formula", ["y ~ x | day", 'y ~ x + i(day, ref = "2020-01-03")'])
def test_a_date_is_one_group_in_files_and_frames_and_under_a_filter(tmp_path, formula):
    sketch = weir.RegressionSketch(formula=formula)
    sketch.update(written(DATA[:200], tmp_path / "a.csv"))
    sketch.update(written(DATA[200:400], tmp_path / "b.csv"), where='day > "2019-01-01"')
    fit, want = sketch.update(DATA[400:]).solve(), weir.regress(DATA, formula=formula)
    assert fit.degrees_of_freedom == want.degrees_of_freedom == len(DATA) - 13
    np.testing.assert_allclose(fit.estimates, want.estimates)


@pytest.mark.parametrize("bound", ["2021", "2020-01-03", "20200103", '"2020"'])
def test_a_date_is_not_compared_with_a_bare_number(bound):
    with pytest.raises(ValueError, match="whole date in quotes"):
        weir.regress(DATA, formula="y ~ x", where=f"day >= {bound}")


def test_dates_that_are_ids_compare_as_dates(tmp_path):
    path = written(
        DATA.assign(day=(DATA.day + pd.Timedelta(days=25)).dt.strftime("%m/%d/%Y")),
        tmp_path / "a.csv",
    )
    fit = answer("regress", path, "--formula", "y ~ x | day", "--where", 'day < "2020-02-01"')
    assert fit["effects"][0]["groups"] == 6


def test_a_merge_of_other_filters_remembers_none(tmp_path):
    path = written(DATA, tmp_path / "a.csv")
    for name, where in [("a", "z > 0"), ("b", "z <= 0")]:
        part = written(DATA.sample(frac=1, random_state=ord(name)), tmp_path / f"{name}2.csv")
        command("regress", part, "--formula", "y ~ x", "--where", where, "--save", tmp_path / name)
    command("merge", tmp_path / "a", tmp_path / "b", "--save", tmp_path / "both")
    assert len(command("predict", tmp_path / "both", path).stdout.splitlines()) == 1 + len(DATA)
