"""Takes raw counts in an .h5ad file to principal components, and clusters the cells."""

import anndata
import numpy as np
import pandas as pd
import scipy.sparse as sp
import weir
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

TYPES = ["B", "NK", "T", "monocyte"]


def write_counts(path: str, cells: int = 2000, genes: int = 1500) -> None:
    """Each type has 30 marker genes, and the cells differ widely in sequencing depth."""
    random = np.random.default_rng(0)
    rates = np.tile(random.gamma(1, 0.3, genes), (len(TYPES), 1))
    for at in range(len(TYPES)):
        rates[at, 30 * at : 30 * (at + 1)] *= 8
    kind = random.integers(0, len(TYPES), cells)
    counts = random.poisson(rates[kind] * random.lognormal(0, 0.4, (cells, 1)))
    obs = pd.DataFrame({"type": np.take(TYPES, kind)}, index=[f"cell-{at}" for at in range(cells)])
    var = pd.DataFrame(index=[f"gene-{at}" for at in range(genes)])
    anndata.AnnData(sp.csr_matrix(counts, dtype="float32"), obs, var).write_h5ad(path)


def main() -> None:
    write_counts("cells.h5ad")

    recipe = {"normalize": True, "log1p": True, "variable": 300, "scale": True, "clip": 10}
    components = weir.pca("cells.h5ad", k=10, scores=True, **recipe)
    print(components)

    # The counts stay on disk; only the labels are read.
    types = anndata.read_h5ad("cells.h5ad", backed="r").obs.loc[components.score_names, "type"]
    found = KMeans(len(TYPES), n_init=10, random_state=0).fit_predict(components.scores)
    print(pd.crosstab(types, found, colnames=["cluster"]))
    assert adjusted_rand_score(types, found) > 0.98


if __name__ == "__main__":
    main()
