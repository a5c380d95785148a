"""A Parquet or Arrow table is read as its CSV is."""

import datetime as dt
import json
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import weir
from cell_files import WEIR, run
from columnar_files import (
    WRITERS,
    answer,
    assert_same,
    converted,
    each_form,
    needs_arrow,
    numbers,
    refusal,
    sales,
    write_csv,
    write_parquet,
)

pytestmark = needs_arrow


@each_form
def test_every_command_agrees_with_csv(tmp_path, write):
    path, csv = write(sales(), tmp_path / "sales"), write_csv(sales(), tmp_path / "sales.csv")
    assert converted(path) == converted(csv)
    assert answer("info", path) == answer("info", csv)
    some = ["--features", "y,units", "-k", 2]
    for command, flags, scoring in [("regress", [], "predict"), ("pca", some, "transform")]:
        state = tmp_path / command
        assert_same(answer(command, path, *flags, "--save", state), answer(command, csv, *flags))
        scores = [run(WEIR, scoring, state, each).stdout for each in (path, csv)]
        assert scores[0] == scores[1]
        assert scores[0].count("\n") == 3001
    assert weir.regress(path).estimates == pytest.approx(weir.regress(csv).estimates)


@each_form
def test_types(tmp_path, write):
    day = dt.datetime(2024, 1, 31)
    columns = {
        "int8": (pa.int8(), -3, "-3"),
        "uint32": (pa.uint32(), 4_000_000_000, "4000000000"),
        "half": (pa.float16(), np.float16(1.5), "1.5"),
        "float": (pa.float32(), 0.25, "0.25"),
        "bool": (pa.bool_(), True, "1"),
        "decimal": (pa.decimal128(9, 2), Decimal("-12.25"), "-12.25"),
        "long_decimal": (pa.decimal256(50, 2), Decimal("7.50"), "7.50"),
        "date": (pa.date32(), day.date(), "1706659200"),
        "instant": (pa.timestamp("ms", "Europe/Vienna"), day, "1706659200"),
        "duration": (pa.duration("us"), dt.timedelta(minutes=1), "60"),
        "large": (pa.large_string(), "word", "word"),
        "view": (pa.string_view(), "more than twelve bytes", "more than twelve bytes"),
        "binary": (pa.binary(), b"word", "word"),
        "category": (pa.dictionary(pa.int8(), pa.string()), "7", "7"),
        "uuid": (pa.uuid(), uuid.UUID(int=10).bytes, str(uuid.UUID(int=10))),
        "nothing": (pa.null(), None, "NA"),
    }
    table = pa.table({n: pa.array([v, None, v], t) for n, (t, v, _) in columns.items()})
    row = ",".join(text for _, _, text in columns.values())
    lines = [",".join(columns), row, ",".join(["NA"] * len(columns)), row]
    assert converted(write(table, tmp_path / "types")).splitlines() == lines


def test_old_timestamps_do_not_wrap(tmp_path):
    table = pa.table({"end": [dt.datetime(9999, 12, 31)]})
    path = write_parquet(table, tmp_path / "a", use_deprecated_int96_timestamps=True)
    assert converted(path).split() == ["end", "253402214400"]


@pytest.mark.parametrize("write", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_files_of_polars(tmp_path, write):
    frame = pl.from_arrow(sales(100_000)).with_columns(kind=pl.col("site").cast(pl.Categorical))
    getattr(frame, write)(tmp_path / "a")
    frame.write_csv(tmp_path / "a.csv")
    assert converted(tmp_path / "a") == converted(tmp_path / "a.csv")


@each_form
def test_wide_tables_of_mixed_types(tmp_path, write):
    table = numbers(9000, 70)
    for at in range(0, 70, 9):
        whole = np.arange(9000) * at % 1000
        table = table.set_column(at, f"n{at}", pa.array(whole, pa.int32(), mask=whole == 9))
    path, csv = write(table, tmp_path / "a", 8000), write_csv(table, tmp_path / "a.csv")
    assert converted(path, "--na", "18") == converted(csv, "--na", "18")


@pytest.mark.parametrize("columns", [2, 20])
def test_threads_do_not_change_the_answer(tmp_path, columns):
    path = write_parquet(numbers(200_000, columns), tmp_path / "a", 70_001, data_page_size=9000)
    fits = [answer("regress", path, "--threads", count)["coefficients"] for count in (1, 2, 7)]
    assert fits[0] == fits[1] == fits[2]
    table = pq.read_table(path).to_pandas().to_numpy()
    wanted = np.linalg.lstsq(np.c_[np.ones(len(table)), table[:, :-1]], table[:, -1])[0]
    assert [row["estimate"] for row in fits[0]] == pytest.approx(wanted)


@each_form
def test_ids_keep_their_digits(tmp_path, write):
    ids = 2**63 - 1 - np.arange(100_000) // 2
    path = write(pa.table({"id": ids, "unsigned": ids.astype("u8") + 2**62}), tmp_path / "a", 10**6)
    lines = converted(path, "--categorical", "id,unsigned").split()
    assert lines[1:] == [f"{each},{each + 2**62}" for each in ids.tolist()]


@pytest.mark.parametrize("offset", [0, -20, 2**62])
def test_absorbed_ids_and_filters(tmp_path, offset):
    # Only the later batches have ids that a double cannot stand for.
    firms = np.arange(3000) % 40 + np.where(np.arange(3000) < 1500, 0, offset)
    table = sales().append_column("firm", pa.array(firms, mask=np.arange(3000) % 97 == 0))
    path, csv = write_parquet(table, tmp_path / "a"), write_csv(table, tmp_path / "a.csv")
    flags = ["--formula", "y ~ price | firm + site", "--where", "units > 5"]
    assert_same(answer("regress", path, *flags), answer("regress", csv, *flags))


@each_form
@pytest.mark.parametrize("named", [False, True])
def test_edge_lists(tmp_path, write, named):
    random = np.random.default_rng(0)
    ends = random.integers(0, 90, (2, 2000))
    ends = np.char.add("v", ends.astype(str)) if named else ends
    table = pa.table({"weight": random.random(2000), "target": ends[0], "source": ends[1]})
    path, csv = write(table, tmp_path / "a"), write_csv(table, tmp_path / "a.csv")
    for words in (["eigs", "--edges", "once"], ["svd"], ["svd", "--unweighted"]):
        assert_same(answer(*words, path, "-k", 2), answer(*words, csv, "-k", 2))


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [("source", -1, "the vertex"), ("target", None, "the vertex"), ("weight", None, "the weight")],
)
def test_faulty_edges(tmp_path, column, value, words):
    columns = {name: list(range(900)) for name in ("source", "target", "weight")}
    columns[column][800] = value
    assert f"row 801: {words}" in refusal("eigs", write_parquet(pa.table(columns), tmp_path / "a"))


def test_frames_of_pandas(tmp_path):
    frame = numbers(50, 4).to_pandas()
    frame.corr().to_parquet(path := tmp_path / "a.parquet")
    top = answer("eigs", path, "-k", 1)["pairs"][0]["value"]
    assert top == pytest.approx(np.linalg.eigvalsh(frame.corr())[-1])
    frame.sample(40, random_state=0).to_parquet(path)
    assert converted(path).startswith("x0,x1,x2,x3\n")
    frame.set_index("x2").to_parquet(path)
    assert converted(path).startswith("x2,x0,x1,x3\n")


def test_numbers_as_text_are_read_with_a_warning(tmp_path):
    path = write_parquet(pa.table({"zip": ["8010", "4020"]}), tmp_path / "a")
    done = run(WEIR, "info", path, "--json")
    assert json.loads(done.stdout)["columns"][0]["type"] == "number"
    assert "--categorical" in done.stderr


def test_rows_of_totals(tmp_path):
    table = pa.table({"site": ["a", "b", "c", "Total"], "x": [1, 2, 4, 7], "y": [1, 3, 2, 6]})
    path = write_parquet(table, tmp_path / "a")
    assert "row 4: the row is labelled" in refusal("regress", path, "--features", "x")
    assert answer("regress", path, "--features", "x", "--totals", "skip")["rows"] == 3


@each_form
def test_a_nested_column_matters_only_if_it_is_used(tmp_path, write):
    table = sales().add_column(1, "tags", pa.array([{"a": [1], "b": 2}] * 3000))
    path = write(table, tmp_path / "a")
    assert "column 'tags' has the nested type 'struct<" in refusal("regress", path)
    fit = answer("regress", path, "--features", "price,units,site")
    assert_same(fit, answer("regress", write_csv(sales(), tmp_path / "a.csv")))
    assert "'tags' is left out" in run(WEIR, "info", path).stderr


@each_form
def test_tables_without_rows(tmp_path, write):
    empty, full = write(sales().slice(0, 0), tmp_path / "a"), write(sales(), tmp_path / "b")
    assert answer("info", empty)["records"] == 0
    assert_same(answer("regress", empty, full, empty), answer("regress", full))


def test_options_for_text_are_refused(tmp_path):
    path = write_parquet(sales(), tmp_path / "a")
    assert "no effect" in refusal("regress", path, "--separator", ";")
    assert "not of --format npy" in refusal("regress", path, "--format", "npy")
    assert "does not write Parquet" in refusal("convert", path, tmp_path / "b.parquet")


def test_text_that_begins_like_parquet(tmp_path):
    (tmp_path / "a").write_text("PAR1,PARE\n1,2\n")
    assert answer("info", tmp_path / "a")["records"] == 1


def test_mixed_inputs(tmp_path):
    paths = [write(sales(seed=at), tmp_path / f"{at}") for at, write in enumerate(WRITERS.values())]
    paths.insert(2, write_csv(sales(seed=9).select([3, 1, 0, 2]), tmp_path / "a.csv"))
    whole = pa.concat_tables(sales(seed=seed) for seed in [*range(len(WRITERS)), 9])
    assert_same(answer("regress", *paths), answer("regress", write_csv(whole, tmp_path / "b.csv")))


def partitioned(folder, parts):
    for name, table in parts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_parquet(table, folder / name)
    return folder


def test_folders_give_their_keys(tmp_path):
    rows = pa.table({"x": [1.5], "y": [2]})
    folder = partitioned(
        tmp_path / "table",
        {
            "year=-1/site=a%2Fb%20c/000000_0": rows,
            "year=2024/site=7/part-0.parquet": rows.select(["y", "x"]),
            "year=__HIVE_DEFAULT_PARTITION__/site=__HIVE_DEFAULT_PARTITION__/0.parquet": rows,
            "_temporary/0.parquet": rows,
            ".hidden.parquet": rows,
        },
    )
    for name in ("_SUCCESS", "year=2024/part-0.parquet.crc", "README.md"):
        (folder / name).write_text("text")
    done = run(WEIR, "convert", folder, "-")
    assert done.stdout.splitlines() == [
        "x,y,year,site",
        "1.5,2,-1,a/b c",
        "1.5,2,2024,7",
        "1.5,2,NA,NA",
    ]
    assert "left out: 1, such as" in done.stderr
    types = [column["type"] for column in answer("info", folder)["columns"]]
    assert types == ["number", "number", "number", "text"]
    assert converted(folder, "--where", "year > 0").splitlines()[1:] == ["1.5,2,2024,7"]
    assert converted(folder / "year=2024").splitlines()[0] == "y,x,site"


@pytest.mark.parametrize("library", ["pyarrow", "polars"])
def test_folders_agree_with_csv(tmp_path, library):
    times = pd.date_range("2024-01-01", periods=3000, freq="1001ms")
    table = sales().append_column("part", [np.arange(3000) % 3]).append_column("at", [times])
    folder = tmp_path / "table"
    if library == "polars":
        pl.from_arrow(table).write_parquet(folder, partition_by=["site", "part"])
    else:
        pq.write_to_dataset(table, folder, ["site", "part"])
    csv = write_csv(table, tmp_path / "a.csv")
    assert run(WEIR, "convert", folder, tmp_path / "a.weir").returncode == 0
    for features in ("price,site,part,at", "part"):
        flags = ["--target", "y", "--features", features]
        for path in (folder, tmp_path / "a.weir"):
            assert_same(answer("regress", path, *flags), answer("regress", csv, *flags))
    assert answer("pca", folder, "--features", "part", "-k", 1)["rows"] == 3000
    assert weir.regress(folder, target="y", features=["units"]).rows == 3000


def test_a_key_is_no_weight(tmp_path):
    edge = pa.table({"source": [1], "target": [2]})
    folder = partitioned(tmp_path, {"part=5/a.parquet": edge, "part=7/a.parquet": edge})
    for command in ("eigs", "svd"):
        assert answer(command, folder, "-k", 1)["pairs"][0]["value"] == pytest.approx(2)


def test_folders_that_are_not_one_table(tmp_path):
    rows = sales(50)
    uneven = partitioned(tmp_path / "a", {"k=1/a.parquet": rows, "b.parquet": rows})
    assert "same partition keys" in refusal("regress", uneven)
    delta = partitioned(tmp_path / "b", {"a.parquet": rows, "_delta_log/0.parquet": rows})
    assert "Delta Lake" in refusal("regress", delta)
    lacking = partitioned(tmp_path / "c", {"a.parquet": rows, "b.parquet": rows.drop(["units"])})
    message = refusal("regress", lacking)
    assert "b.parquet" in message
    assert "units" in message
