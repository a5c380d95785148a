"""Writes Parquet and Arrow files, and runs weir on them."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from cell_files import WEIR, run

ARROW_HELPER = WEIR.with_name("weir-arrow")
needs_arrow = pytest.mark.skipif(not ARROW_HELPER.exists(), reason="built without Apache Arrow")


def write_ipc(opener, compression=None):
    def write(table, path, rows=700):
        options = pa.ipc.IpcWriteOptions(compression=compression)
        with opener(path, table.schema, options=options) as writer:
            writer.write_table(table, max_chunksize=rows)
        return path

    return write


def write_parquet(table, path, rows=700, **options):
    pq.write_table(table, path, row_group_size=rows, **options)
    return path


def write_csv(table, path):
    pyarrow.csv.write_csv(table, path)
    return path


write_stream = write_ipc(pa.ipc.new_stream)
WRITERS = {
    "parquet": write_parquet,
    "file": write_ipc(pa.ipc.new_file),
    "file in lz4": write_ipc(pa.ipc.new_file, "lz4"),
    "stream": write_stream,
    "stream in zstd": write_ipc(pa.ipc.new_stream, "zstd"),
}
each_form = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)


def sales(rows=3000, seed=0):
    random = np.random.default_rng(seed)
    price, units = random.normal(5, 2, rows), random.integers(0, 99, rows)
    site = random.choice(["north", "east", "a site with a long name"], rows)
    return pa.table(
        {
            "price": pa.array(price, mask=random.random(rows) < 0.1),
            "units": units,
            "site": pa.array(site, mask=random.random(rows) < 0.1),
            "y": price - units / 9 + (site == "east") + random.normal(size=rows),
        }
    )


def numbers(rows, columns, seed=0):
    values = np.random.default_rng(seed).normal(size=(columns, rows))
    return pa.table({f"x{at}": column for at, column in enumerate(values)})


def answer(*words, **options):
    done = run(WEIR, *words, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(*words, **options):
    done = run(WEIR, *words, **options)
    assert done.returncode in (1, 2), done.stderr
    return done.stderr


def figures(result):
    if "pairs" in result:
        return {at: pair["value"] for at, pair in enumerate(result["pairs"])}
    return {"rows": result["rows"]} | {
        row["name"]: row["estimate"] for row in result["coefficients"]
    }


def assert_same(got, wanted):
    assert figures(got) == pytest.approx(figures(wanted), rel=1e-7)


def converted(path, *flags):
    done = run(WEIR, "convert", path, "-", *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout
