import csv
import re

import numpy as np
import pandas as pd
import pytest
import weir
from factor_support import answer, command
from model_support import answers, assert_fit, column_of, panel, reference, written

DATA = panel()


def design(data, names):
    """The columns that names such as "x:site=west" stand for."""

    def part(name):
        if name == "(intercept)":
            return np.ones(len(data))
        variable, _, level = name.partition("=")
        values = data[variable]
        return values.astype(str) == level if level else values

    return np.column_stack([np.prod(list(map(part, name.split(":"))), 0) for name in names])


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        ("x:z + w + x", "1 w x x:z"),
        ("z:x + x:z + x", "1 x z:x"),
        ("x * z * w", "1 x z w x:z x:w z:w x:z:w"),
        ("(x + w) * z - w:z", "1 x w z x:z"),
        ("(x + z)/w", "1 x z x:z:w"),
        ("x + z - 1", "x z"),
        ("0 + x", "x"),
        ("1", "1"),
        ("site + x", "1 site=north site=west x"),
        ("0 + site + shift", "site=east site=north site=west shift=late"),
        ("x * site", "1 x site=north site=west x:site=north x:site=west"),
        ("x:site", "1 x:site=east x:site=north x:site=west"),
        ("shift/x", "1 shift=late shift=early:x shift=late:x"),
        (
            "site * shift",
            "1 site=north site=west shift=late site=north:shift=late site=west:shift=late",
        ),
        ("factor(region)", "1 " + " ".join(f"region={level}" for level in range(1, 12))),
        ("i(site)", "1 site=north site=west"),
        ("i(site, ref = 'north')", "1 site=east site=west"),
        ("i(year, ref = c(2000:2008, 2010))", "1 year=2009 year=2011"),
        ("i(shift, x)", "1 shift=early:x shift=late:x"),
        ("i(site, x, ref = 'west')", "1 site=east:x site=north:x"),
    ],
)
def test_terms_are_ordered_and_coded_as_in_r(terms, names):
    names = ["(intercept)" if name == "1" else name for name in names.split()]
    fit = weir.regress(DATA, formula=f"y ~ {terms}")
    assert column_of(fit, "name").tolist() == names
    want = np.linalg.lstsq(design(DATA, names).astype(float), DATA.y)[0]
    np.testing.assert_allclose(fit.estimates, want, rtol=1e-8)


@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("x^2", DATA.x**2),
        ("(x + z)^2", (DATA.x + DATA.z) ** 2),
        ("I(-x^2 + 2^-1 * z)", -(DATA.x**2) + DATA.z / 2),
        ("I(w^2^0.5)", DATA.w ** (2**0.5)),
        ("I(x - z - w / 2 / w)", DATA.x - DATA.z - 0.5),
        ("I(x %% 2)", DATA.x % 2),
        ("I(x %/% 2)", DATA.x // 2),
        ("log(w, base = 3)", np.log(DATA.w) / np.log(3)),
        ("sqrt(abs(x))", np.sqrt(abs(DATA.x))),
        ("round(firm / 2)", np.round(DATA.firm / 2)),
        ("pmax(x, z, w, 1)", DATA[["x", "z", "w"]].max(axis=1).clip(1)),
        ("ifelse(site == 'west', x, z)", np.where(DATA.site == "west", DATA.x, DATA.z)),
        ("I(x > 1 | z > 0 & !w > 1)", (DATA.x > 1) | ((DATA.z > 0) & (DATA.w <= 1))),
        ("I(year %in% c(2001, 2005:2007))", DATA.year.isin([2001, 2005, 2006, 2007])),
    ],
)
def test_expressions_have_the_values_of_numpy(term, values):
    fit = weir.regress(DATA, formula=f"y ~ {term}")
    assert_fit(fit, reference(DATA.assign(term=values), ["term"]))


def test_rows_are_dropped_for_values_that_are_used_and_not_finite(tmp_path):
    data = DATA.assign(x=DATA.x.mask(DATA.index % 7 == 0), w=np.nan, z=DATA.z.clip(-1).round(1))
    fit = answer("regress", written(data, tmp_path / "a.csv"), "--formula", "log(y) ~ x + I(1/z)")
    kept = data[data.x.notna() & (data.y > 0) & (data.z != 0)]
    assert fit["dropped_rows"] == len(data) - len(kept)
    assert_fit(fit, reference(kept.assign(y=np.log(kept.y), z=1 / kept.z), ["x", "z"]))


def test_a_missing_value_can_be_filled_in():
    data = DATA.assign(x=DATA.x.mask(DATA.index % 7 == 0))
    fit = weir.regress(data, formula="y ~ ifelse(is.na(x), 0, x) + is.na(x)")
    assert_fit(fit, reference(data.assign(gap=data.x.isna()).fillna(0), ["x", "gap"]))


@pytest.mark.parametrize(
    ("formula", "status", "message"),
    [
        ("y ~ x + yaer", 1, r"character 9 .*'yaer'.*'year'"),
        ("y ~ x | frim", 1, r"character 9 .*'frim'.*'firm'"),
        ("y ~ lgo(x)", 2, r"character 5 .*nearest is 'log'"),
        ("y ~ x z", 2, r"character 7 .*operator is missing"),
        ("y ~ x + )", 2, r"character 9 .*is missing"),
        ("y ~ log(x", 2, r"bracket is not closed"),
        ("y ~ I(x = 1)", 2, r"no argument 'x'"),
        ("y ~ x + 2", 2, r"character 9 .*inside I\(\)"),
        ("y ~ scale(x)", 2, r"character 5 .*more than its own row"),
        ("y ~ x | firm[z]", 2, r"character 13 .*cannot be absorbed"),
        ("y ~ x | firm | z ~ w", 2, r"instruments are not supported"),
        ("y ~ y + x", 2, r"character 5 .*is the target"),
        ("y ~ .", 2, r"name the columns"),
        ("x + z", 2, r"the form y ~ x"),
        ("y ~ log(site)", 1, r"line 2: .*'site' holds"),
        ("y ~ i(site, ref = 'wets')", 1, r"'wets'"),
    ],
)
def test_a_mistake_is_named_with_its_place(formula, status, message, tmp_path):
    path = written(DATA[:40], tmp_path / "a.csv")
    done = command("regress", path, "--formula", formula, status=status)
    assert re.search(message, done.stderr)
    assert not done.stdout


def test_length_and_nesting_are_accepted_up_to_their_limits():
    want = reference(DATA, ["x"])
    assert_fit(weir.regress(DATA, formula="y ~ x".ljust(65536)), want)
    assert_fit(weir.regress(DATA, formula="y ~ " + "(" * 64 + "x" + ")" * 64), want)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        pytest.param("x".ljust(65533), "limit of 65536 bytes", id="length"),
        pytest.param("(" * 65 + "x" + ")" * 65, "more than 64 deep", id="brackets"),
        pytest.param("I(" + "-" * 5000 + "x)", "more than 64 deep", id="signs"),
        pytest.param("I(x" + "^x" * 5000 + ")", "more than 64 deep", id="powers"),
        pytest.param("*".join(f"v{at}" for at in range(13)), "4096 terms", id="terms"),
        pytest.param(":".join(f"v{at}" for at in range(33)), "32 variables", id="variables"),
    ],
)
def test_a_formula_beyond_a_limit_is_refused(terms, message):
    with pytest.raises(ValueError, match=message):
        weir.regress(DATA, formula="y ~ " + terms)


def test_predict_computes_the_terms_of_new_rows():
    sketch = weir.RegressionSketch(formula="y ~ log(w) + x * shift").update(DATA)
    new = panel(1, 40).drop(columns="y")
    new.loc[3, "x"] = np.nan

    def columns(data):
        late = data["shift"] == "late"
        return np.c_[np.ones(len(data)), np.log(data.w), data.x, late, data.x * late]

    want = columns(new) @ np.linalg.lstsq(columns(DATA), DATA.y)[0]
    np.testing.assert_allclose(sketch.predict(new), want, rtol=1e-9)


def test_merged_parts_agree_on_the_base_level():
    formula = "y ~ x * site"
    later, first = (
        weir.RegressionSketch(formula=formula).update(part)
        for _, part in DATA.groupby(DATA.site == "east")
    )
    fit = later.merge(first).solve()
    names = ["(intercept)", "x", "site=north", "site=west", "x:site=north", "x:site=west"]
    assert column_of(fit, "name").tolist() == names
    np.testing.assert_allclose(fit.estimates, np.linalg.lstsq(design(DATA, names), DATA.y)[0])
    with pytest.raises(ValueError, match="formula"):
        later.merge(weir.RegressionSketch(formula="y ~ x + site").update(DATA))


@pytest.mark.parametrize("method", ["stacked", "partitioned", "averaged", "multilevel"])
def test_a_sketch_of_a_formula_is_that_of_its_columns(method):
    data = panel(2, 4000)
    columns = data.assign(lw=np.log(data.w), xz=data.x * data.z)[["x", "z", "lw", "xz", "y"]]
    options = {"method": method, "sketch_rows": 64}
    fit = weir.regress(data, formula="y ~ x * z + log(w)", **options)
    np.testing.assert_allclose(fit.estimates, weir.regress(columns, **options).estimates)


@pytest.mark.parametrize("weights", [None, "w"])
def test_refining_gives_the_exact_estimates(weights, tmp_path):
    data = panel(2, 4000)
    want = reference(data.assign(west=data.site == "west"), ["x", "z", "west"], weights=weights)
    options = {"formula": "y ~ x + z + I(site == 'west')", "weights": weights}
    options |= {"method": "stacked", "sketch_rows": 50}
    assert abs(weir.regress(data, **options).estimates - want.estimates).max() > 1e-3
    fit = weir.regress(data, refine=True, scratch=tmp_path, **options)
    assert fit.refined
    np.testing.assert_allclose(fit.estimates, want.estimates, rtol=1e-8)
    np.testing.assert_allclose([fit.rss, fit.r2], [want.rss, want.r2], rtol=1e-10)
    assert 0 < fit.std_error_accuracy < 0.05
    errors = column_of(fit, "std_error")
    np.testing.assert_allclose(errors, want.errors, rtol=4 * fit.std_error_accuracy)


def test_each_of_several_formulas_has_its_own_rows_and_state(tmp_path):
    data = DATA.assign(z=DATA.z.mask(DATA.index % 5 == 0))
    path, state = written(data, tmp_path / "a.csv"), tmp_path / "fit.state"
    formulas = ["y ~ x", "y ~ x + z | firm"]
    wanted = [reference(data, ["x"]), reference(data.dropna(), ["x", "z"], ["firm"])]
    printed = answers("regress", path, *(f"--formula={each}" for each in formulas), "--save", state)
    solved = [answer("solve", state), answer("solve", f"{state}.2")]
    for fits in (printed, solved, weir.regress(data, formula=formulas)):
        for fit, want in zip(fits, wanted, strict=True):
            assert_fit(fit, want)


HOSTILE = 'a|b_$%&#{}\\<i>*,"c"'


def table_of(style, folder):
    path = folder / f"models.{style}"
    name = HOSTILE.replace("\\", "\\\\")
    formulas = [f"y ~ `{name}`", f"y ~ `{name}` + z | firm"]
    weir.regress(DATA.rename(columns={"x": HOSTILE}), formula=formulas, table=path)
    return path.read_text(), [reference(DATA, ["x"]), reference(DATA, ["x", "z"], ["firm"])]


def test_a_csv_table_has_names_and_figures_in_full(tmp_path):
    text, (plain, absorbed) = table_of("csv", tmp_path)
    rows = {tuple(row[:2]): row[2:] for row in csv.reader(text.splitlines())}
    assert rows["term", "statistic"] == ["(1)", "(2)"]
    for statistic, field in [("estimate", "estimates"), ("std_error", "errors")]:
        want = [getattr(plain, field)[1], getattr(absorbed, field)[0]]
        np.testing.assert_allclose(np.array(rows[HOSTILE, statistic], float), want, rtol=1e-10)
    assert rows["z", "estimate"][0] == rows["(intercept)", "estimate"][1] == ""
    assert rows["firm", "groups"] == ["", "36"]


@pytest.mark.parametrize(
    ("style", "row"),
    [
        ("md", r'| a\|b\_\$%\&\#{}\\\<i\>\*,"c" | FIRST\*\*\* | SECOND\*\*\* |'),
        (
            "tex",
            r'a\textbar{}b\_\$\%\&\#\{\}\textbackslash{}\textless{}i\textgreater{}{*},"c"'
            r" & FIRST$^{***}$ & SECOND$^{***}$ \\",
        ),
    ],
)
def test_a_table_for_print_escapes_names(style, row, tmp_path):
    text, (plain, absorbed) = table_of(style, tmp_path)
    row = row.replace("FIRST", f"{plain.estimates[1]:#.4g}")
    lines = text.splitlines()
    below = lines[lines.index(row.replace("SECOND", f"{absorbed.estimates[0]:#.4g}")) + 1]
    assert re.findall(r"\((.*?)\)", below) == [
        f"{error:#.4g}" for error in (plain.errors[1], absorbed.errors[0])
    ]


def test_the_command_replaces_a_table_but_no_data(tmp_path):
    path, other = written(DATA, tmp_path / "a.csv"), written(DATA, tmp_path / "b.csv")
    table = tmp_path / "models.csv"
    for term in ("x", "z"):
        command("regress", path, "--formula", f"y ~ {term}", "--table", table)
    assert set(pd.read_csv(table).term.dropna()) == {"(intercept)", "z"}
    for refused in (other, tmp_path / "models.txt"):
        command("regress", path, "--formula", "y ~ x", "--table", refused, status=2)
    assert other.read_text() == path.read_text()
