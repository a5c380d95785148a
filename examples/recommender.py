"""Recommends films to a user, from the SVD of a list of ratings."""

import numpy as np
import pandas as pd
import weir

GENRES = ["comedy", "drama", "horror", "western"]


def write_ratings(path: str) -> None:
    """Each user rates films of one genre often and well, and others seldom and badly."""
    random = np.random.default_rng(0)
    users = np.array([f"{genre}-fan-{at}" for genre in GENRES for at in range(500)])
    films = np.array([f"{genre}-film-{at}" for genre in GENRES for at in range(100)])
    likes = np.kron(np.eye(len(GENRES)), np.ones((500, 100))) > 0
    user, film = np.nonzero(random.random(likes.shape) < np.where(likes, 0.2, 0.02))
    rating = random.integers(1, 4, len(user)) + 2 * likes[user, film]
    ratings = pd.DataFrame({"user_id": users[user], "item_id": films[film], "rating": rating})
    ratings.sample(frac=1, random_state=0).to_csv(path, index=False)


def main() -> None:
    write_ratings("ratings.csv")

    factors = weir.svd("ratings.csv", k=4, vectors=True)
    users = pd.DataFrame(factors.left, index=factors.left_names) * factors.values
    films = pd.DataFrame(factors.right, index=factors.right_names)

    user = "horror-fan-7"
    seen = pd.read_csv("ratings.csv").query("user_id == @user")["item_id"]
    best = (films @ users.loc[user]).drop(seen).nlargest(10)
    print(f"For {user}:", best.to_string(), sep="\n")
    assert [film.split("-")[0] for film in best.index] == ["horror"] * 10


if __name__ == "__main__":
    main()
