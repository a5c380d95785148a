"""Frames as people have them, and what comes back."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import weir

LINE = pd.DataFrame({"x": [1.0, 2, 3, 5], "y": [4.0, 7, 10, 16]})


def estimates(fit):
    return dict(zip(fit.to_frame()["name"], fit.estimates, strict=True))


def test_a_null_in_a_dictionary_column_is_missing():
    site = pa.array(["a", "b", None, "a", "b"]).dictionary_encode()
    fit = weir.regress(pa.table({"site": site, "y": [1, 5, 100, 1, 5]}))
    assert fit.dropped_rows == 1
    assert estimates(fit) == pytest.approx({"(intercept)": 1, "site=b": 4})


@pytest.mark.parametrize("convert", [lambda frame: frame, pa.Table.from_pandas])
def test_the_index_of_pandas_is_no_column(convert):
    fit = weir.regress(convert(LINE.set_axis([9, 2, 7, 4])))
    assert estimates(fit) == pytest.approx({"(intercept)": 1, "x": 3})


def test_a_column_that_is_not_used_may_have_any_type():
    frame = LINE.assign(
        wait=pd.to_timedelta([1, 2, 3, 4], "s"),
        day=pd.date_range("2024-01-01", periods=4).date,
        other=[{}, [1], "a", 2],
    )
    assert weir.regress(frame, target="y", features=["x"]).estimates == pytest.approx([1, 3])
    with pytest.raises(ValueError, match="'other'"):
        weir.regress(frame, target="y", features=["other"])


def test_ids_of_64_bits_stay_apart():
    ids = np.array([2**63 + 1, 2**63 + 2, 2**63 + 3], np.uint64)
    pair = weir.eigs(pl.DataFrame({"source": ids[:2], "target": ids[1:]}), 1).pairs[0]
    assert pair.value == pytest.approx(2**0.5)
    assert pair.indices[0] == str(ids[1])
    groups = np.repeat(ids, 4)
    frame = pd.DataFrame({"g": groups, "x": np.sin(np.arange(12)), "y": np.arange(12.0)})
    assert weir.regress(frame, cluster="g").clusters == 3


def test_the_first_category_is_the_base():
    size = pd.Categorical(["large", "small", "medium"] * 2, ["small", "medium", "large"])
    fit = weir.regress(pd.DataFrame({"size": size, "y": [9, 1, 4] * 2}))
    assert list(estimates(fit)) == ["(intercept)", "size=medium", "size=large"]
    assert fit.estimates == pytest.approx([1, 3, 8])


def test_a_sketch_is_not_merged_twice():
    left, right = weir.RegressionSketch().update(LINE), weir.RegressionSketch().update(LINE)
    with pytest.raises(ValueError, match="twice"):
        left.merge(right).merge(right)
    assert left.solve().rows == 8


def test_sketches_score_new_rows():
    fitted = weir.RegressionSketch().update(LINE).predict(pd.DataFrame({"x": [10, None]}))
    np.testing.assert_allclose(fitted, [31, np.nan])
    rows = np.random.default_rng(0).standard_normal((50, 3)) * [5, 2, 1]
    for convert in (np.asarray, sp.csr_array):
        sketch = weir.PcaSketch().update(convert(rows))
        vectors = sketch.solve(2, vectors=True).vectors
        np.testing.assert_allclose(
            sketch.transform(convert(rows), 2), (rows - rows.mean(0)) @ vectors
        )


def test_results_read_as_the_commands_table():
    assert "(intercept)" in repr(weir.regress(LINE))
    components = weir.pca(LINE, 1)
    assert components.to_frame()["explained_variance"][0] == pytest.approx(1)
    assert list(components.pairs[0].to_frame()["index"]) == ["y", "x"]


def test_a_keyword_without_effect_is_an_error():
    with pytest.raises(ValueError, match='levels has an effect only with method="multilevel"'):
        weir.regress(LINE, levels=2)
    with pytest.raises(ValueError, match="separator"):
        weir.regress(LINE, separator=";")


@pytest.mark.parametrize("label", ["Total", "All"])
@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.reset_index(drop=True).rename(index={4: frame.index[4]}),
        lambda frame: pl.from_pandas(frame.reset_index()),
        pa.Table.from_pandas,
    ],
)
def test_a_row_of_totals_is_not_fitted_in_silence(label, convert):
    frame = LINE.set_axis([*"abcd"])
    frame.loc[label] = frame.sum()
    with pytest.raises(ValueError, match=r'record 4.*totals="skip"'):
        weir.regress(convert(frame), features=["x"])
    fit = weir.regress(convert(frame), features=["x"], totals="skip")
    assert (fit.estimates, fit.dropped_rows) == (pytest.approx([1, 3]), 1)
    assert weir.regress(convert(frame), features=["x"], totals="keep").rows == 5


def test_a_square_frame_is_a_matrix():
    band = pd.DataFrame([[2, 1, 0], [1, 2, 1], [0, 1, 2]], index=[*"abc"], columns=[*"abc"])
    for frame in (band, band.loc[[*"cab"]], pl.from_pandas(band.reset_index())):
        pair = weir.eigs(frame, 1).pairs[0]
        assert (pair.value, pair.indices[0]) == (pytest.approx(2 + 2**0.5), "b")
    bare = pd.DataFrame(band.to_numpy())
    with pytest.raises(ValueError, match='format="square"'):
        weir.eigs(bare, 1)
    assert weir.eigs(bare, 1, format="square").values == pytest.approx([2 + 2**0.5])
    with pytest.raises(ValueError, match="3 columns and 2 rows"):
        weir.eigs(band[:2], 1)


@pytest.mark.parametrize("order", [2, 4, 400])
def test_a_correlation_frame_is_a_matrix(order):
    rows = pd.DataFrame(np.random.default_rng(0).standard_normal((50, order)))
    largest = np.linalg.eigvalsh(rows.corr())[-1:]
    named = rows.add_prefix("c")
    for frame in (rows.corr(), named.corr(), pl.from_pandas(named).corr()):
        assert weir.eigs(frame, 1, memory="64M").values == pytest.approx(largest)


def test_times_are_no_weights():
    triangle = pd.DataFrame({"source": [1, 2, 3], "target": [2, 3, 1]})
    with pytest.warns(UserWarning, match="'seen' is not taken for weights"):
        result = weir.eigs(triangle.assign(seen=pd.date_range("2020", periods=3)), 1)
    assert result.values == pytest.approx([2])
    with pytest.raises(ValueError, match="could be timestamps"):
        weir.eigs(triangle.assign(seen=[1082040961, 1082155839, 1082414391]), 1)


@pytest.mark.parametrize(
    "column",
    [
        pd.period_range("2020-01", periods=6, freq="M"),
        pd.period_range("2020-01", periods=6, freq="Q"),
        pd.period_range("2020", periods=6, freq="Y"),
        pd.date_range("2020-01-01", periods=6).astype(str),
        pd.date_range("2020-01-10", periods=6).strftime("%d/%m/%Y"),
        ["a", "a ", "NA", "b", " b", ""],
        pd.cut([1, 2, 3, 1, 2, 3], 3),
        pd.arrays.SparseArray([0, 0, 1.5, 0, 2, 0], fill_value=0),
    ],
)
def test_a_column_has_the_values_of_its_csv(column, tmp_path):
    frame = pd.DataFrame({"x": column, "y": [1.0, 4, 9, 16, 25, 36]})
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert estimates(weir.regress(frame)) == pytest.approx(
        estimates(weir.regress(tmp_path / "a.csv"))
    )


def test_periods_that_only_pandas_can_read_are_refused():
    frame = LINE.assign(x=pd.period_range("2020-01", periods=4, freq="M"))
    with pytest.raises(ValueError, match="column 'x'"):
        weir.regress(pa.Table.from_pandas(frame))


def test_numbers_in_a_text_column_may_be_codes():
    frame = LINE.astype({"x": str})
    with pytest.raises(ValueError, match="convert it to numbers, or name it in categorical"):
        weir.regress(frame)
    assert len(weir.regress(frame, categorical="x").estimates) == 4
    fitted = weir.RegressionSketch().update(LINE).predict(frame)
    assert fitted == pytest.approx(LINE.y)


@pytest.mark.parametrize(
    "convert",
    [
        lambda waits: waits,
        lambda waits: pd.Timestamp(0) + waits,
        lambda waits: pd.Timestamp(0, tz="Asia/Tokyo") + waits,
        lambda waits: pl.from_pandas(waits),
    ],
)
def test_a_target_of_times_is_in_seconds(convert):
    y = convert(pd.Series(pd.to_timedelta([4, 7, None, 16], "s")))
    for features in (LINE[["x"]], LINE[["x"]].to_numpy()):
        fit = weir.regress(features, y)
        assert (fit.estimates, fit.dropped_rows) == (pytest.approx([1, 3]), 1)


def test_the_index_names_the_features_where_samples_are_columns():
    assert weir.pca(LINE.T, 1, samples="columns").pairs[0].indices == ["y", "x"]


def test_integers_of_128_bits_are_numbers():
    frame = pl.from_pandas(LINE).with_columns(-pl.col("x"))
    assert weir.regress(frame.cast({"x": pl.Int128})).estimates == pytest.approx([1, -3])


def test_duckdb_results_keep_the_order_of_an_enum():
    connection = pytest.importorskip("duckdb").connect()
    query = "select s::enum('c', 'b', 'a') s, y from (values ('a', 1), ('b', 2), ('c', 4)) t(s, y)"
    for run in (connection.sql, connection.execute):
        fit = weir.regress(run(query))
        assert estimates(fit) == pytest.approx({"(intercept)": 4, "s=b": -2, "s=a": -3})


def test_a_selection_must_have_an_effect():
    with pytest.raises(ValueError, match="features is empty"):
        weir.regress(LINE, features=[])
    with pytest.raises(ValueError, match="no effect on 'z'"):
        weir.regress(LINE.assign(z=1), target="y", features=["x"], categorical="z")
