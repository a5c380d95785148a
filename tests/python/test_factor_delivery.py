"""svd and pca give the whole vectors of NumPy through sockets, states, live runs and MPI."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from factor_support import (
    answer,
    assert_same_but_for_signs,
    command,
    counts,
    load_rows,
    values,
    write_entries,
)

WEIR = Path(os.environ["WEIR"])
WEIR_MPI = WEIR.with_name("weir-mpi")
K = 3
# Only a run that hangs takes this long.
DEADLINE = ("timeout", "--kill-after", 5, 60)


class Problem:
    """A matrix in one file and in two parts, with the entries of each file shuffled."""

    def __init__(self, folder):
        self.folder = folder
        self.matrix, pieces = self.make()
        self.first_piece = pieces[0]
        self.whole = self.write("whole", self.matrix)
        self.parts = [self.write(f"part{at}", piece) for at, piece in enumerate(pieces)]

    def write(self, name, matrix):
        return write_entries(self.folder / f"{name}.mtx", matrix)

    def load(self, name, count):
        """The rows of an output, in the order of the matrix."""
        rows, ids = load_rows(self.folder / name)
        assert sorted(ids) == sorted(self.names(name, count))
        return pd.DataFrame(rows, ids).loc[self.names(name, count)].to_numpy()

    def names(self, output, count):
        return [str(at + 1) for at in range(count)]


class Svd(Problem):
    """Its parts add up, and share rows, columns and some positions."""

    reading = saving = ("svd",)

    def make(self):
        matrix = counts(1, 120, 70, 0.8) + np.eye(120, 70) + np.eye(120, 70, -50)
        first = np.random.default_rng(2).binomial(matrix.astype(int), 0.5).astype(float)
        return matrix, [first, matrix - first]

    @property
    def outputs(self):
        return "-k", K, "--left", self.folder / "u.npy", "--right", self.folder / "v.npy"

    def spectrum(self, matrix):
        return np.linalg.svd(matrix, compute_uv=False)[:K]

    def check_vectors(self):
        left, _, right = np.linalg.svd(self.matrix, full_matrices=False)
        found = self.load("u.npy", len(left)), self.load("v.npy", right.shape[1])
        # Stacked, so that a left and a right vector must have the same sign.
        assert_same_but_for_signs(np.vstack(found), np.vstack([left, right.T])[:, :K])


class Ratings(Svd):
    """Each file meets the names in another order."""

    def write(self, name, matrix):
        listed = sp.coo_array(matrix)
        users, items = self.names("u.npy", len(matrix)), self.names("v.npy", matrix.shape[1])
        table = pd.DataFrame(
            {
                "user_id": np.take(users, listed.row),
                "item_id": np.take(items, listed.col),
                "rating": listed.data,
            }
        )
        table.sample(frac=1, random_state=0).to_csv(self.folder / f"{name}.csv", index=False)
        return self.folder / f"{name}.csv"

    def names(self, output, count):
        # Users and items have names in common, and must still be kept apart.
        return [f"n{at + 30 * (output == 'v.npy')}" for at in range(count)]


class Pca(Problem):
    """Too wide for a covariance matrix. Its parts are stacked, and each ends in an empty row."""

    reading = ("pca",)
    saving = ("pca", "--keep-rows")

    def make(self):
        matrix = counts(3, 60, 20_000, 0.01)
        matrix[[0, 24, -1]] = 0
        return matrix, np.split(matrix, [25])

    @property
    def outputs(self):
        return "-k", K, "--scores", self.folder / "s.npy"

    def decompose(self, matrix):
        centred = matrix - matrix.mean(0)
        squares, vectors = np.linalg.eigh(centred @ centred.T)
        return squares[::-1][:K], vectors[:, ::-1][:, :K]

    def spectrum(self, matrix):
        return self.decompose(matrix)[0] / (len(matrix) - 1)

    def check_vectors(self):
        squares, vectors = self.decompose(self.matrix)
        assert_same_but_for_signs(self.load("s.npy", len(vectors)), vectors * np.sqrt(squares))


@pytest.fixture(params=[Svd, Ratings, Pca])
def problem(request, tmp_path):
    return request.param(tmp_path)


def check(problem, result):
    assert result["complete"]
    assert [pair["status"] for pair in result["pairs"]] == ["exact"] * K
    np.testing.assert_allclose(values(result), problem.spectrum(problem.matrix), rtol=1e-9)
    problem.check_vectors()


def parse(line):
    assert line.startswith("{"), line
    return json.loads(line)


@contextmanager
def listening(problem, connections, *options):
    """Gives a function that sends a file to the listener, and the answers as they come."""
    words = [*problem.reading, *problem.outputs, "--json", "--listen", 0, *options]
    with subprocess.Popen(
        map(str, [*DEADLINE, WEIR, *words, "--connections", connections]),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as server:

        def send(path):
            with socket.create_connection(("127.0.0.1", port)) as producer:
                producer.sendall(path.read_bytes())
                producer.shutdown(socket.SHUT_WR)
                # Waiting for the other end to close keeps the producers in order.
                producer.recv(1)

        try:
            greeting = server.stdout.readline()
            assert "listening on" in greeting, greeting
            port = int(greeting.rpartition(":")[2])
            yield send, map(parse, server.stdout)
            assert server.wait() == 0
        finally:
            server.terminate()


def on_two_ranks(*words):
    launcher = ["mpirun", "-n", 2, "--oversubscribe", "--mca", "pml", "ob1"]
    launcher += ["--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"]
    launcher += ["--mca", "oob_tcp_if_include", "lo"]
    if os.geteuid() == 0:
        launcher.append("--allow-run-as-root")
    done = subprocess.run(
        map(str, [*DEADLINE, *launcher, WEIR_MPI, *words, "--json"]),
        capture_output=True,
        text=True,
        env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


needs_mpi = pytest.mark.skipif(not WEIR_MPI.exists(), reason="built without MPI")


@pytest.mark.parametrize("scratch", [False, True], ids=["memory", "scratch"])
@pytest.mark.parametrize("producers", [1, 2])
def test_producers_on_a_socket(problem, producers, scratch, tmp_path):
    with listening(problem, producers, *["--scratch", tmp_path] * scratch) as (send, answers):
        for path in [problem.whole] if producers == 1 else problem.parts:
            send(path)
        (result,) = answers
    check(problem, result)


def test_states_merge_and_solve_without_their_inputs(problem, tmp_path):
    states = [part.with_suffix(".state") for part in problem.parts]
    for part, state in zip(problem.parts, states, strict=True):
        command(*problem.saving, part, "--save", state)
        part.unlink()
    command("merge", *states, "--save", tmp_path / "all.state")
    check(problem, answer("solve", tmp_path / "all.state", *problem.outputs))


@pytest.mark.parametrize("named_again", [False, True])
def test_resuming_counts_each_part_once(problem, named_again, tmp_path):
    command(*problem.saving, problem.parts[0], "--save", tmp_path / "a.state")
    inputs = problem.parts if named_again else problem.parts[1:]
    resumed = answer(*problem.reading, *inputs, "--resume", tmp_path / "a.state", *problem.outputs)
    check(problem, resumed)


@pytest.mark.parametrize("scratch", [False, True], ids=["memory", "scratch"])
def test_live_answers_follow_the_stream_and_end_in_the_batch_answer(problem, scratch, tmp_path):
    options = ["--every", "20ms", *["--scratch", tmp_path] * scratch]
    so_far = pytest.approx(problem.spectrum(problem.first_piece), rel=1e-9)
    with listening(problem, 2, *options) as (send, answers):
        send(problem.parts[0])
        assert any(values(live) == so_far for live in answers)
        send(problem.parts[1])
        *_, last = answers
    check(problem, last)
    batch = answer(*problem.reading, problem.whole, "-k", K)
    np.testing.assert_allclose(values(last), values(batch), rtol=1e-10)


@needs_mpi
@pytest.mark.parametrize("files", [1, 2])
def test_mpi_ranks_share_out_the_input(problem, files):
    inputs = [problem.whole] if files == 1 else problem.parts
    check(problem, on_two_ranks(*problem.reading, *inputs, *problem.outputs))


@needs_mpi
def test_mpi_ranks_resume_a_state_and_save_their_own(problem, tmp_path):
    first, both = tmp_path / "first.state", tmp_path / "both.state"
    on_two_ranks(*problem.saving, problem.parts[0], "--save", first)
    on_two_ranks(*problem.reading, *problem.parts, "--resume", first, "--save", both)
    check(problem, answer("solve", both, *problem.outputs))
