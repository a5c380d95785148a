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
