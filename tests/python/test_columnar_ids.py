"""Ids and long numbers in Parquet give what their CSV gives."""

import datetime as dt
import shutil
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import weir
from cell_files import WEIR, run
from columnar_files import answer, needs_arrow, refusal, write_parquet

pytestmark = needs_arrow
FIVE = range(5)
NOON = pd.Timestamp("1969-12-31 12:00")
IDS = {
    "date": pa.array([dt.date(2020, 1, 1 + at) for at in FIVE]),
    "milliseconds": pa.array([NOON + pd.Timedelta(250 * at, "ms") for at in FIVE]),
    "nanoseconds": pa.array([1_600_000_000 * 10**9 + at for at in FIVE], pa.timestamp("ns")),
    "time": pa.array([dt.time(at, 30, 0, 250_000 * (at % 2)) for at in FIVE]),
    "single": pa.array([(at + 1) / 10 for at in FIVE], pa.float32()),
    "cents": pa.array([Decimal(f"{at - 2}.10") for at in FIVE], pa.decimal128(9, 2)),
    "long-decimal": pa.array([10**17 + at for at in FIVE], pa.decimal128(38, 9)),
    "longer-decimal": pa.array([-(10**45) - at for at in FIVE], pa.decimal256(50)),
    "long": pa.array([2**60 + 1, 2**62 + 1, 2**62 + 2, 7, -(2**61) - 1]),
}
FIT = ("--formula", "y ~ x | id")


def table_with(ids, seed=0):
    x, y = np.random.default_rng(seed).normal(size=(2, 60))
    return pa.table({"id": ids.take(np.arange(60) % len(ids)), "x": x, "y": y})


def both_files(ids, folder):
    table_with(ids, 1).to_pandas().to_csv(folder / "a.csv", index=False)
    return write_parquet(table_with(ids), folder / "a.parquet"), folder / "a.csv"


@pytest.mark.parametrize("kind", IDS)
def test_each_type_has_the_groups_and_levels_of_its_csv(tmp_path, kind):
    files = both_files(IDS[kind], tmp_path)
    assert answer("regress", *files, *FIT)["effects"][0]["groups"] == 5
    fit = answer("regress", *files, "--formula", "y ~ factor(id)")
    assert len(fit["coefficients"]) == 5


@pytest.mark.parametrize("kind", ["long", "long-decimal", "longer-decimal"])
def test_convert_keeps_every_digit(tmp_path, kind):
    for path in both_files(IDS[kind], tmp_path):
        lines = run(WEIR, "convert", path, "-").stdout.splitlines()[1:6]
        assert [Decimal(line.split(",")[0]) for line in lines] == IDS[kind].to_pylist()


def test_long_numbers_keep_their_differences_and_small_ones_their_size():
    fit = weir.regress(table_with(IDS["long-decimal"]), formula="y ~ id")
    want = weir.regress(table_with(pa.array(FIVE)), formula="y ~ id")
    assert fit.estimates[1] == pytest.approx(want.estimates[1])
    assert weir.regress(table_with(IDS["long"]), formula="y ~ x", where="id + 0 == 7").rows == 12


@pytest.mark.parametrize(
    ("kind", "where", "rows"),
    [
        ("single", "id <= 0.3", 36),
        ("single", "0.3 == id", 12),
        ("single", "id %in% c(0.1, 0.3)", 24),
        ("long", f'id == "{2**62 + 1}"', 12),
    ],
)
def test_filters_match_the_values_that_were_meant(tmp_path, kind, where, rows):
    for path in both_files(IDS[kind], tmp_path):
        assert answer("regress", path, "--formula", "y ~ x", "--where", where)["rows"] == rows


def write_partition(folder, name, seed):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    write_parquet(table_with(pa.array(FIVE), seed).drop_columns("id"), folder / name)


def test_partition_keys_keep_their_zeros_as_ids_and_are_numbers_otherwise(tmp_path):
    for seed, key in enumerate(["007", "07", "7", "01"]):
        write_partition(tmp_path, f"id={key}/a.parquet", seed)
    assert answer("regress", tmp_path, *FIT)["effects"][0]["groups"] == 4
    assert answer("regress", tmp_path, "--formula", "y ~ id", "--where", "id > 0")["rows"] == 240


def test_partitions_may_expire_but_a_rewritten_one_is_not_counted_again(tmp_path):
    folder, state = tmp_path / "table", tmp_path / "state"
    write_partition(folder, "day=1/a.parquet", 1)
    write_partition(folder, "day=2/a.parquet", 2)
    answer("regress", folder, "--formula", "y ~ x", "--save", state)
    shutil.rmtree(folder / "day=1")
    write_partition(folder, "day=3/a.parquet", 3)
    assert answer("regress", folder, "--resume", state)["rows"] == 180
    (folder / "day=2/a.parquet").unlink()
    write_partition(folder, "day=2/b.parquet", 4)
    assert "may have its rows again" in refusal("regress", folder, "--resume", state)
