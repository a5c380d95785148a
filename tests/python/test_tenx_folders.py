"""What sinks get from the folders of Cell Ranger."""

import json

import numpy as np
import pytest
from cell_files import GENE, WEIR, Transcript, counts, names, refusal, run, write_folder

TYPES = [GENE, "Antibody Capture"] * 20
GENES = names("g", 40)[::2]


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "sample", counts(), names("g", 40), TYPES)


def edit(path, change):
    path.write_text("\n".join(change(path.read_text().splitlines())) + "\n")


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("prefix", ["", "GSM123_liver_"])
def test_both_versions(tmp_path, prefix, packed):
    values = counts()
    values[5, ::2] = 0
    old = write_folder(tmp_path / "old", values, names("g", 40), None, prefix, packed)
    assert Transcript(old).check(values)["first_id"] == "1"
    new = write_folder(tmp_path / "new", values, names("g", 40), TYPES, prefix, packed)
    (new / "._matrix.mtx.gz").touch()
    for records in ["natural", "rows", "rows_or_entries", "matrix"]:
        seen = Transcript(new, records=records).check(values[:, ::2], GENES)
        assert seen["layout"] == "sparse-rows"


def test_repeats_are_numbered_before_other_features_go(tmp_path):
    write_folder(tmp_path, counts(genes=4), ["a", "a", "a", "b c"], [GENE, "Custom", GENE, GENE])
    assert Transcript(tmp_path).genes == ["a", "a-2", "b c"]


def test_a_pass_goes_on_and_still_counts_the_entries(tmp_path):
    values = counts(4000)
    write_folder(tmp_path, values, names("g", 40), TYPES)
    seen = Transcript(tmp_path, stop_at=3002, memory="48M").check(values[:, ::2], GENES)
    assert "refused" in seen["stopped"]
    edit(tmp_path / "matrix.mtx", lambda lines: lines[:-1])
    assert "entries declared" in refusal(tmp_path, stop_at=3002)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("matrix.mtx", lambda lines: lines[:-1], "it ends after"),
        ("matrix.mtx", lambda lines: [*lines, "2 60 1"], "there are more than"),
        ("matrix.mtx", lambda lines: [*lines[:99], "41 9 1"], "matrix.mtx: line 100: row index 41"),
        ("matrix.mtx", lambda lines: [lines[0].replace("integer", "complex"), *lines[1:]], "real"),
        ("features.tsv", lambda lines: lines[1:], "39 lines where the matrix has 40 rows"),
        ("features.tsv", lambda lines: [lines[1]] * 40, GENE),
        ("barcodes.tsv", lambda lines: ["barcode", *lines], "61 lines where the matrix has 60"),
    ],
)
def test_faults(folder, name, change, words):
    edit(folder / name, change)
    assert words in refusal(folder)


def test_other_folders_and_demands(tmp_path, folder):
    assert "not a 10x folder" in refusal(tmp_path)
    assert "svd or pca" in refusal(folder, records="entries")
    assert "samples already" in refusal(folder, transpose="true")
    (folder / "barcodes.tsv").unlink()
    assert "no barcodes.tsv" in refusal(folder)
    write_folder(folder, counts(), names("g", 40), prefix="other_")
    assert "2 matrices" in refusal(folder)


def test_states_know_a_folder(tmp_path, folder):
    state = tmp_path / "state"
    assert run(WEIR, "pca", folder, "--save", state).returncode == 0
    done = run(WEIR, "pca", f"{folder}/", "--resume", state, "--json")
    expected = np.linalg.eigvalsh(np.cov(counts()[:, ::2].T))[-1]
    assert json.loads(done.stdout)["pairs"][0]["value"] == pytest.approx(expected)
