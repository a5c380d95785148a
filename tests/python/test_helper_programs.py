"""Helper programs are found, end with weir, and cannot take it down."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
import scipy.sparse as sp
from cell_files import HELPER, WEIR, counts, needs_hdf5, run, stand_in, write_h5ad

pytestmark = needs_hdf5


@pytest.fixture
def path(tmp_path):
    return write_h5ad(tmp_path / "cells.h5ad", sp.csr_matrix(counts(4000, 300)))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(process_id):
    try:
        return "(zombie)" in Path(f"/proc/{process_id}/status").read_text()
    except OSError:
        return True


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("ulimit -c 0; kill -SEGV $$", "failed on it in weir-hdf5 (Segmentation fault)"),
        ("exit 3", "an endless loop"),
        ("echo 'no libhdf5.so' >&2; exit 127", "cannot start weir-hdf5: no libhdf5.so"),
        ("yes", "nonsense"),
        (f'"{HELPER}" "$@" | head -c 600000', "seems to be damaged"),
        (f'exec "{HELPER}" 0 "${{@:2}}"', "another version of weir"),
    ],
)
def test_a_failing_helper_is_an_error_of_the_file(tmp_path, path, script, words):
    done = run(WEIR, "pca", path, env=stand_in(tmp_path, script))
    assert done.returncode > 0
    assert str(path) in done.stderr
    assert words in done.stderr


def test_where_helpers_are_found(tmp_path, path):
    (tmp_path / "bin").mkdir()
    moved = shutil.copy(WEIR, tmp_path / "bin")
    done = run(moved, "info", path)
    if done.returncode == 0:
        pytest.skip("weir is installed on this machine")
    assert "needs the program weir-hdf5" in done.stderr
    assert "libhdf5-dev" in done.stderr
    (tmp_path / "libexec" / "weir").mkdir(parents=True)
    shutil.copy(HELPER, tmp_path / "libexec" / "weir")
    assert run(moved, "info", path).returncode == 0


def test_the_helper_stays_small(tmp_path):
    cells = sp.vstack([sp.csr_matrix(counts(1000, 300))] * 200)
    path = write_h5ad(tmp_path / "large.h5ad", cells, "lzf")
    peaks = tmp_path / "peaks"
    script = f'exec /usr/bin/time -f %M -a -o "{peaks}" "{HELPER}" "$@"'
    assert run(WEIR, "info", path, "--memory", "48M", env=stand_in(tmp_path, script)).stdout
    assert int(peaks.read_text()) < 22 * 1024


def test_other_inputs_load_no_hdf5():
    assert "libhdf5" not in run("ldd", WEIR).stdout


def test_ctrl_c_gives_an_incomplete_answer(tmp_path, path):
    # More than a pipe holds, so weir has taken cells by the time that the script stalls.
    stalled = tmp_path / "stalled"
    script = f"""
        mkdir "{tmp_path}/first" 2> /dev/null || exec "{HELPER}" "$@"  # The cells' names.
        "{HELPER}" "$@" | head -c 1900000; echo $$ > "{stalled}"; exec sleep 600"""
    with subprocess.Popen(
        [WEIR, "pca", path, "--json"],
        env=stand_in(tmp_path, script),
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as weir:
        wait_until(lambda: stalled.exists() and stalled.read_text())
        os.killpg(weir.pid, signal.SIGINT)
        assert json.loads(weir.communicate()[0])["complete"] is False
    assert has_ended(int(stalled.read_text()))


def test_a_helper_that_hangs_ends_with_weir(tmp_path, path):
    # Opening a named pipe that has no writer blocks it inside the library.
    started, never = tmp_path / "started", tmp_path / "never"
    os.mkfifo(never)
    script = f'echo $$ > "{started}"; exec "{HELPER}" "${{@:1:4}}" "{never}" ""'
    with subprocess.Popen([WEIR, "pca", path], env=stand_in(tmp_path, script)) as weir:
        wait_until(lambda: started.exists() and started.read_text())
        weir.kill()
    wait_until(lambda: has_ended(int(started.read_text())))
