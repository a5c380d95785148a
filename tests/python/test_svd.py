import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import weir
from factor_support import answer, command, counts, load_rows, values, write_entries
from scipy.sparse.linalg import svds


def assert_triplets(matrix, sigma, left, right, want=None):
    count = len(sigma)
    if want is None:
        want = np.linalg.svd(matrix, compute_uv=False)[:count]
    size = want[0]
    np.testing.assert_allclose(sigma, want, rtol=1e-9, atol=1e-13 * size)
    np.testing.assert_allclose(matrix @ right, left * sigma, atol=1e-9 * size)
    np.testing.assert_allclose(matrix.T @ left, right * sigma, atol=1e-9 * size)
    for side in (left, right):
        np.testing.assert_allclose(side.T @ side, np.eye(count), atol=1e-7)
    assert (left[abs(left).argmax(0), range(count)] > 0).all()


def from_files(*inputs, folder, k=5):
    left, right = folder / "u.npy", folder / "v.npy"
    result = answer(*inputs, "-k", k, "--left", left, "--right", right)
    assert {pair["status"] for pair in result["pairs"]} == {"exact"}
    return values(result), np.load(left), np.load(right)


@pytest.mark.parametrize("shape", [(700, 260), (260, 700), (9, 4), (1, 6)])
@pytest.mark.parametrize("form", ["shuffled", "columns", "npy", "csv", "svm"])
def test_every_format_gives_the_triplets_of_numpy(shape, form, tmp_path):
    matrix = counts(1, *shape, 0.5)
    matrix[:, -1] += 1.5
    path = tmp_path / f"a.{form}"
    reading = []
    if form == "npy":
        np.save(path, matrix.astype(np.float32))
    elif form == "csv":
        pd.DataFrame(matrix + 0.0).add_prefix("c").to_csv(path, index=False)
        reading = ["--format", "csv"]
    elif form == "svm":
        matrix[0] += 1
        pairs = (" ".join(f"{j}:{row[j]}" for j in np.flatnonzero(row)) for row in matrix)
        path.write_text("".join(f"1 {line}\n" for line in pairs))
    else:
        path = write_entries(tmp_path / "a.mtx", matrix, form)
    assert_triplets(matrix, *from_files("svd", path, *reading, folder=tmp_path))


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array, sp.coo_matrix, pd.DataFrame])
def test_python_takes_pieces_and_merges_them_in_order(convert):
    matrix = counts(2, 300, 40) + 0.5
    top = weir.SvdSketch().update(convert(matrix[:100])).update(convert(matrix[100:120]))
    top.merge(pickle.loads(pickle.dumps(weir.SvdSketch().update(convert(matrix[120:])))))
    for result in (top.solve(4, vectors=True), weir.svd(convert(matrix), 4, vectors=True)):
        assert_triplets(matrix, result.values, result.left, result.right)
        first = result.pairs[0]
        np.testing.assert_allclose(first.right.weights, result.right[first.right.ids, 0])


def test_users_and_items_keep_their_names_apart(tmp_path):
    ratings = pd.DataFrame(
        {
            "user": ["ann", "ann", "bo", "7", "bo"],
            "item": ["7", "ann", "7", "tea", "7"],
            "rating": [4, 1, 2, 5, 1],
        }
    )
    table = ratings.pivot_table(index="user", columns="item", aggfunc="sum", fill_value=0)["rating"]
    ratings.to_csv(tmp_path / "r.csv", index=False)
    sigma, left, right = from_files("svd", tmp_path / "r.csv", folder=tmp_path)
    users, items = load_rows(tmp_path / "u.npy")[1], load_rows(tmp_path / "v.npy")[1]
    assert_triplets(table.loc[users, items].to_numpy(), sigma, left, right)
    result = weir.svd(ratings, vectors=True)
    matrix = table.loc[result.left_names, result.right_names].to_numpy()
    assert_triplets(matrix, result.values, result.left, result.right)
    sketched = answer("svd", tmp_path / "r.csv", "-k", 2, "--method", "sketch", "--memory", "48M")
    np.testing.assert_allclose(values(sketched), sigma[:2], rtol=1e-8)
    assert sketched["pairs"][0]["left"]["indices"] == ["ann", "bo"]
    assert sketched["pairs"][0]["right"]["indices"] == ["7", "ann"]


def test_three_whole_columns_under_an_unknown_header_are_refused(tmp_path):
    (path := tmp_path / "t.csv").write_text("age,height,weight\n30,170,60\n41,182,85\n")
    assert "--format csv" in command("svd", path, status=1).stderr
    with pytest.raises(ValueError, match="format"):
        weir.svd(pd.read_csv(path))
    want = np.linalg.svd([[30, 170, 60], [41, 182, 85]], compute_uv=False)
    np.testing.assert_allclose(weir.svd(pd.read_csv(path), format="csv").values, want)


@pytest.mark.parametrize("size", [1, 1e-200, 1e200])
@pytest.mark.parametrize("columns", [12, 400])
def test_small_values_are_found_beside_large_ones_and_zeros_have_vectors(size, columns):
    rng = np.random.default_rng(3)
    want = np.array([1, 1e-3, 1e-6, 1e-6, 1e-8, 0, 0])
    left, right = (np.linalg.qr(rng.standard_normal((n, 7)))[0] for n in (500, columns))
    result = weir.svd(size * (left * want) @ right.T, 7, vectors=True)
    assert [pair.status for pair in result.pairs] == ["exact"] * 7
    errors = np.array([pair.value_error for pair in result.pairs]) / size
    assert (abs(result.values / size - want) <= errors + 1e-15).all()
    assert (errors[:5] < 1e-5 * want[:5]).all()
    assert_triplets((left * want) @ right.T, result.values / size, result.left, result.right, want)


def test_a_value_that_rounding_swamps_is_not_called_exact():
    rng = np.random.default_rng(4)
    matrix = rng.standard_normal((50, 3)) * [1e20, 1, 1]
    with pytest.warns(UserWarning, match="too small"):
        result = weir.svd(matrix, 3)
    assert [pair.status for pair in result.pairs] == ["exact", "unresolved", "unresolved"]
    assert result.noise_floor > np.linalg.norm(matrix[:, 1:], 2)


def test_declared_rows_and_columns_without_entries_give_zeros(tmp_path):
    matrix = np.zeros((6, 4))
    matrix[[0, 2, 5], 1] = 1, 2, 3
    path = write_entries(tmp_path / "a.mtx", matrix)
    assert_triplets(matrix, *from_files("svd", path, folder=tmp_path))


def test_a_symmetric_file_stands_for_both_triangles(tmp_path):
    header = "%%MatrixMarket matrix coordinate real skew-symmetric\n3 3 2\n"
    (path := tmp_path / "a.mtx").write_text(header + "2 1 3\n3 2 4\n")
    matrix = np.array([[0, -3, 0], [3, 0, -4], [0, 4, 0]])
    assert_triplets(matrix, *from_files("svd", path, folder=tmp_path))


def test_a_missing_value_is_an_error_with_its_line(tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b\n1.5,2\n3,NA\n")
    assert "line 3" in command("svd", path, status=1).stderr


def test_long_rows_wide_ids_and_scratch_within_the_budget(tmp_path):
    """One row and one column each take several blocks, and neither side's vectors fit."""
    rng = np.random.default_rng(5)
    size, count = 1_500_000, 2_000_000
    i = np.r_[rng.integers(0, size, count), np.zeros(60_000, int), rng.integers(0, size, 40_000)]
    j = np.r_[rng.integers(0, size, count), rng.integers(0, size, 60_000), np.ones(40_000, int)]
    pd.DataFrame({"i": i * 3, "j": j * 2**30}).to_csv(
        tmp_path / "a.txt", sep=" ", header=False, index=False
    )
    matrix = sp.csr_array((np.ones(len(i)), (i, j)))
    usage = ["--memory", "48M"]
    sigma, left, right = from_files("svd", tmp_path / "a.txt", *usage, folder=tmp_path, k=2)
    used = matrix[np.unique(i)][:, np.unique(j)]
    assert_triplets(used, sigma, left, right, np.sort(svds(used, 2)[1])[::-1])


def test_without_scratch_the_sketch_answers_with_honest_errors(tmp_path):
    rng = np.random.default_rng(6)
    block = np.outer(rng.uniform(1, 2, 30), rng.uniform(1, 2, 20))
    rows, columns = np.indices(block.shape).reshape(2, -1)
    noise = rng.integers(0, 2**20, (2, 1_200_000))
    entries = pd.DataFrame(
        {
            "i": np.r_[rows, noise[0]],
            "j": np.r_[columns, noise[1]],
            "x": np.r_[block.ravel(), 1e-3 * rng.standard_normal(noise.shape[1])],
        }
    )
    result = weir.svd(entries, 1, format="edges", memory="48M", scratch="none", vectors=True)
    top = result.pairs[0]
    assert (result.method, top.status) == ("core", "resolved")
    assert abs(top.value - np.linalg.norm(block, 2)) <= top.value_error + 1e-3
    assert set(top.left.ids[:30]) == set(range(30))
    assert set(top.right.ids[:20]) == set(range(20))


def test_states_resume_and_merge(tmp_path):
    matrix = counts(7, 80, 50)
    halves = [matrix * (np.indices(matrix.shape).sum(0) % 2 == side) for side in (0, 1)]
    a, b = (write_entries(tmp_path / f"{n}.mtx", half) for n, half in enumerate(halves))
    command("svd", a, "--save", tmp_path / "a.state")
    command("svd", b, "--save", tmp_path / "b.state")
    command("merge", tmp_path / "a.state", tmp_path / "b.state", "--save", tmp_path / "c.state")
    assert_triplets(matrix, *from_files("solve", tmp_path / "c.state", folder=tmp_path))
    resumed = from_files("svd", a, b, "--resume", tmp_path / "a.state", folder=tmp_path)
    assert_triplets(matrix, *resumed)


RATINGS = np.array([[4.0, 5, 0], [3, 0, 2], [0, 1, 0]])


@pytest.mark.parametrize(
    "text",
    [
        "user,item,rating\n1,1,4\n1,2,5\n2,1,3\n2,3,2\n3,2,1\n,,\n",
        "user,movie,rating\na,Heat,4\na,Up,5\nb,Heat,3\nb,11.22,2\nc,Up,1\n",
        "a,Heat,4\na,Up,5\nb,Heat,3\nb,12E45,2\nc,Up,1\n",
        "userId,1,2,3,4\n101,4,5,0,0\n102,3,0,2,0\n103,0,1,0,0\n",
    ],
)
def test_ratings_as_people_save_them(text, tmp_path):
    (tmp_path / "r.csv").write_text(text)
    found = values(answer("svd", tmp_path / "r.csv", "-k", 3))
    np.testing.assert_allclose(found, np.linalg.svd(RATINGS)[1])


@pytest.mark.parametrize("text", ["1,1,4\n2,1,3\n-1,2,1\n", "0.5,1.5,4\n2.5,1,3\n1.5,2.5,1\n"])
def test_a_header_of_two_ends_never_makes_a_table(text, tmp_path):
    (tmp_path / "r.csv").write_text("user,item,rating\n" + text)
    assert command("svd", tmp_path / "r.csv", status=1).stderr


@pytest.mark.parametrize(("row", "column"), [("user", "item"), ("plant", "site")])
def test_lists_are_matched_by_the_names_of_their_columns(row, column, tmp_path):
    (tmp_path / "1.csv").write_text(f"{row},{column},value\n1,1,4\n1,2,5\n")
    (tmp_path / "2.csv").write_text(f"{column},{row},value\n1,2,3\n3,2,2\n2,3,1\n")
    found = answer("svd", tmp_path / "1.csv", tmp_path / "2.csv", "--format", "edges")
    np.testing.assert_allclose(values(found), np.linalg.svd(RATINGS)[1])


def test_vectors_are_orthonormal_whatever_the_rank():
    for seed in range(200):
        random = np.random.default_rng(seed)
        matrix = (random.random(random.integers(2, 6, 2)) < 0.4).astype(float)
        matrix[0, 0] = 1
        found = weir.svd(matrix, k=min(matrix.shape), vectors=True)
        for side in (found.left, found.right):
            np.testing.assert_allclose(side.T @ side, np.eye(side.shape[1]), atol=1e-9)
        np.testing.assert_allclose(found.left * found.values @ found.right.T, matrix, atol=1e-9)
