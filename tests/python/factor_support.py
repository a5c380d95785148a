"""What the tests of svd, pca and the graph operators share."""

import json
import os
import subprocess

import numpy as np
import scipy.sparse as sp


def command(*words, status=0, **options):
    done = subprocess.run(
        [os.environ["WEIR"], *map(str, words)], capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stderr
    return done


def answer(*words, **options):
    return json.loads(command(*words, "--json", **options).stdout.splitlines()[-1])


def values(result):
    return np.array([pair["value"] for pair in result["pairs"]], float)


def counts(seed, rows, columns, density=0.2):
    """Small whole numbers, with a few strong directions."""
    rng = np.random.default_rng(seed)
    rates = rng.gamma(0.5, 1, (rows, 3)) @ rng.gamma(0.5, 1, (3, columns))
    return rng.poisson(rates) * (rng.random((rows, columns)) < density).astype(float)


def write_entries(path, matrix, order="shuffled"):
    """As Matrix Market. In a shuffled file, some values come in two parts."""
    listed = sp.coo_array(matrix)
    i, j, x = listed.row, listed.col, listed.data.astype(float)
    if order == "shuffled":
        twice = np.flatnonzero(x > 1)[::2]
        x[twice] -= 1
        i, j, x = np.r_[i, i[twice]], np.r_[j, j[twice]], np.r_[x, np.ones(len(twice))]
    turn = {
        "rows": np.lexsort((j, i)),
        "columns": np.lexsort((i, j)),
        "falling": np.lexsort((j, -i)),
        "shuffled": np.random.default_rng(0).permutation(len(x)),
    }[order]
    with open(path, "w") as out:
        out.write("%%MatrixMarket matrix coordinate real general\n")
        out.write(f"{matrix.shape[0]} {matrix.shape[1]} {len(x)}\n")
        lines = zip((i[turn] + 1).tolist(), (j[turn] + 1).tolist(), x[turn].tolist(), strict=True)
        out.writelines(f"{a} {b} {c!r}\n" for a, b, c in lines)
    return path


def load_rows(path):
    """An array, and the names of its rows."""
    return np.load(path), path.with_suffix(".ids.txt").read_text().splitlines()


def assert_same_but_for_signs(got, want, atol=1e-8):
    signs = np.sign(np.nansum(got * want, axis=0))
    np.testing.assert_allclose(got * signs, want, atol=atol * np.nanmax(abs(want)))
