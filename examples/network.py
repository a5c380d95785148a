"""Finds the communities and the most followed account in a list of who follows whom."""

import numpy as np
import pandas as pd
import weir
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

TOWNS = ["graz", "linz", "wien"]
HUB = "linz-42"


def write_follows(path: str) -> None:
    """People mostly follow others in their town, and a fifth of them follow the hub."""
    random = np.random.default_rng(0)
    people = np.array([f"{town}-{at}" for town in TOWNS for at in range(400)])
    chance = 0.002 + 0.03 * np.kron(np.eye(len(TOWNS)), np.ones((400, 400)))
    chance[:, people == HUB] = 0.2
    np.fill_diagonal(chance, 0)
    source, target = np.nonzero(random.random(chance.shape) < chance)
    pd.DataFrame({"source": people[source], "target": people[target]}).to_csv(path, index=False)


def main() -> None:
    write_follows("follows.csv")

    embedding = weir.eigs("follows.csv", k=3, operator="normalized", vectors=True)
    # The length of a row reflects its degree, and only the direction its community.
    found = KMeans(3, n_init=10, random_state=0).fit_predict(normalize(embedding.vectors))
    towns = pd.Series(embedding.vector_names, name="town").str.split("-").str[0]
    print(pd.crosstab(towns, found, colnames=["community"]))
    assert adjusted_rand_score(towns, found) > 0.99

    ranks = weir.eigs("follows.csv", operator="pagerank").pairs[0]
    print(ranks.to_frame().head())
    assert ranks.indices[0] == HUB


if __name__ == "__main__":
    main()
