"""Parquet and Arrow inputs under faults, budgets, pipes, resuming and MPI."""

import gzip
import os
import re
import shutil
import socket
import subprocess
import threading

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cell_files import WEIR, run, stand_in
from columnar_files import (
    ARROW_HELPER,
    WRITERS,
    answer,
    assert_same,
    each_form,
    needs_arrow,
    numbers,
    refusal,
    sales,
    write_parquet,
    write_stream,
)

pytestmark = needs_arrow
MPI = WEIR.with_name("weir-mpi")


def overwrite(path, offset, count=64):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * count)


def test_only_the_needed_columns_are_read_and_damage_is_placed(tmp_path):
    path = write_parquet(sales(), tmp_path / "a", write_page_checksum=True)
    whole = answer("regress", path, "--features", "units")
    overwrite(path, pq.read_metadata(path).row_group(2).column(0).data_page_offset + 200, 4)
    assert_same(answer("regress", path, "--features", "units"), whole)
    message = refusal("regress", path, "--save", tmp_path / "state")
    assert f"{path}: row 1401: it seems to be damaged: column 'price' of row group 3" in message
    assert answer("info", tmp_path / "state.partial")["inputs"][0]["records"] == 1400


@each_form
def test_truncated_files(tmp_path, write):
    path = write(sales(), tmp_path / "a")
    whole = path.read_bytes()
    for size in (9, len(whole) // 2, len(whole) - 8, len(whole) - 1):
        path.write_bytes(whole[:size])
        assert re.search(f"{path}: .*(truncated|damaged)", refusal("regress", path))


@each_form
def test_damage_anywhere_is_survived(tmp_path, write):
    path = write(sales(200), tmp_path / "a.arrow", 50)
    whole = path.read_bytes()
    refused = 0
    for offset in range(0, len(whole), len(whole) // 25):
        path.write_bytes(whole)
        overwrite(path, offset, 12)
        done = run(WEIR, "info", path)
        assert done.returncode == 0 or (done.returncode == 1 and str(path) in done.stderr)
        refused += done.returncode
    assert refused > 0


def test_streams_from_pipes_sockets_and_compressed_files(tmp_path):
    path = write_stream(sales(), tmp_path / "a")
    wanted = answer("regress", path)
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        assert_same(answer("regress", "-", "--every", "1h", stdin=cat.stdout), wanted)
    (tmp_path / "a.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert_same(answer("regress", tmp_path / "a.gz"), wanted)
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with server.accept()[0] as connection:
                connection.sendall(path.read_bytes())

        threading.Thread(target=serve, daemon=True).start()
        assert_same(answer("regress", f"tcp://127.0.0.1:{server.getsockname()[1]}"), wanted)
    (tmp_path / "twice").write_bytes(path.read_bytes() * 2)
    assert "more bytes follow" in refusal("regress", tmp_path / "twice")


def test_parquet_needs_a_file(tmp_path):
    path = write_parquet(sales(), tmp_path / "a")
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        assert "cannot be read from a stream" in refusal("regress", "-", stdin=cat.stdout)
    with path.open() as redirected:
        assert_same(answer("regress", "-", stdin=redirected), answer("regress", path))


@each_form
def test_a_pass_goes_on_at_the_next_row(tmp_path, write):
    table = sales()
    labels = np.where(np.arange(3000) == 1500, "Total", "row")
    path = write(table.add_column(0, "label", [labels]), tmp_path / "a")
    state = tmp_path / "state"
    flags = ["--features", "price,units,site"]
    assert "row 1501" in refusal("regress", path, *flags, "--save", state)
    copy = shutil.copy(path, tmp_path / "copy")
    for source in (path, copy):
        resumed = answer("regress", source, "--resume", f"{state}.partial", "--totals", "keep")
        assert_same(resumed, answer("regress", path, *flags, "--totals", "keep"))


def test_rows_are_counted_once(tmp_path):
    path, state = write_parquet(sales(), tmp_path / "a.parquet"), tmp_path / "state"
    first = answer("regress", path, "--save", state)
    path.touch()
    copy = shutil.copy(path, tmp_path / "b.parquet")
    assert_same(answer("regress", path, copy, "--resume", state), first)
    write_parquet(pa.concat_tables([sales(), sales(seed=1)]), path)
    assert "has changed" in refusal("regress", path, "--resume", state)
    answer("regress", path, "--save", tmp_path / "other")
    assert "twice" in refusal("merge", state, tmp_path / "other", "--save", tmp_path / "both")


def test_a_folder_may_gain_partitions(tmp_path):
    folder, state = tmp_path / "table", tmp_path / "state"
    for day in (1, 2, 3):
        (folder / f"day={day}").mkdir(parents=True)
        write_parquet(numbers(100, 2), folder / f"day={day}" / "same.parquet")
        flags = ["--resume", state] if day > 1 else ["--target", "x1", "--features", "x0"]
        assert answer("regress", folder, *flags, "--save", state)["rows"] == 100 * day


@pytest.mark.skipif(not MPI.exists(), reason="built without MPI")
@pytest.mark.parametrize("form", ["parquet", "file in lz4", "stream", "folder"])
def test_ranks_share_out_row_groups(tmp_path, form):
    path, state = tmp_path / "a", tmp_path / "state"
    if form == "folder":
        pq.write_to_dataset(sales(), path, ["site"])
    else:
        WRITERS[form](sales(), path)
    local = "--mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo "
    local += "--mca oob_tcp_if_include lo --oversubscribe"
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    words = ["regress", path, "--target", "y", "--save", state]
    done = run("mpirun", *as_root, *local.split(), "-n", 3, MPI, *words)
    assert done.returncode == 0, done.stderr
    alone = answer("regress", path, "--target", "y")
    assert_same(answer("solve", state), alone)
    path.touch()
    assert_same(answer("regress", path, "--resume", state), alone)


def measured(tmp_path, *words):
    """The peaks of weir and of its helper, in MiB."""
    peaks = tmp_path / "peaks"
    peaks.unlink(missing_ok=True)
    script = f"""
        "{ARROW_HELPER}" "$@" <&0 &
        while kill -0 $! && peak=$(grep VmHWM /proc/$!/status); do
            echo $peak $(grep VmHWM /proc/$PPID/status) >> "{peaks}"; sleep 0.01
        done"""
    answer(*words, env=stand_in(tmp_path, script, ARROW_HELPER))
    return sum(map(int, re.findall(r"\d+", peaks.read_text().splitlines()[-1]))) / 1024


@pytest.mark.parametrize("form", ["parquet", "file in lz4"])
def test_the_budget_that_a_refusal_names_is_kept(tmp_path, form):
    path = WRITERS[form](numbers(150_000, 90), tmp_path / "a", 10**6)
    assert "--memory 128M" in refusal("regress", path, "--memory", "64M")
    named = re.search(r"use --memory (\d+)([MG])", refusal("regress", path, "--memory", "128M"))
    megabytes = int(named[1]) * (1024 if named[2] == "G" else 1)
    assert measured(tmp_path, "regress", path, "--memory", f"{megabytes}M") < megabytes
    assert measured(tmp_path, "regress", path, "--features", "x0", "--memory", "128M") < 128


@pytest.mark.parametrize("form", ["file", "stream"])
def test_one_large_batch_is_read_in_pieces(tmp_path, form):
    path = WRITERS[form](numbers(1_000_000, 20), tmp_path / "a", 10**6)
    assert measured(tmp_path, "regress", path, "--memory", "128M") < 128


@pytest.mark.parametrize("options", [{}, {"use_dictionary": False, "max_rows_per_page": 10**6}])
def test_pages_that_do_not_fit_side_by_side(tmp_path, options):
    table = numbers(300_000, 20).append_column("text", [np.arange(300_000) % 3 == 0])
    gaps = pa.array(np.arange(300_000), mask=np.arange(300_000) % 7 == 0)
    table = table.add_column(0, "gaps", gaps)
    path = tmp_path / "a"
    with pq.ParquetWriter(path, table.schema, **options) as writer:
        writer.write_table(table.slice(0, 5000))
        writer.write_table(table.slice(5000))
    assert measured(tmp_path, "regress", path, "--memory", "128M") < 128
    assert_same(answer("regress", path, "--memory", "128M"), answer("regress", path))


def test_long_text(tmp_path):
    table = pa.table({"text": [f"{at % 3}{'x' * 100_000}" for at in range(100)]})
    assert answer("info", write_parquet(table, tmp_path / "a"))["records"] == 100


def test_one_helper_reads_all_files(tmp_path):
    paths = [write_parquet(sales(seed=seed), tmp_path / f"{seed}") for seed in range(9)]
    script = f'echo started >> "{tmp_path}/log"; exec "{ARROW_HELPER}" "$@"'
    answer("regress", *paths, env=stand_in(tmp_path, script, ARROW_HELPER))
    assert (tmp_path / "log").read_text().split() == ["started"]


def test_messages_say_how_to_add_arrow(tmp_path):
    path = write_parquet(sales(), tmp_path / "a")
    assert "libarrow" not in run("ldd", WEIR).stdout
    lacking = stand_in(tmp_path, "echo 'no libparquet.so' >&2; exit 127", ARROW_HELPER)
    assert f"micromamba create -p {tmp_path}/arrow" in refusal("info", path, env=lacking)
    (tmp_path / "bin").mkdir()
    done = run(shutil.copy(WEIR, tmp_path / "bin"), "info", path)
    if done.returncode == 0:
        pytest.skip("weir is installed on this machine")
    assert "needs the program weir-arrow" in done.stderr
    assert "libparquet-dev" in done.stderr
