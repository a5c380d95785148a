"""Sketches the parts of a table on a local Dask cluster, and merges the sketches."""

from functools import reduce

import numpy as np
import weir
from distributed import Client, LocalCluster


def sketch_part(seed: int) -> weir.RegressionSketch:
    features = np.random.default_rng(seed).standard_normal((50_000, 3))
    return weir.RegressionSketch(threads=1).update((features, features @ [1, 2, 3]))


def main() -> None:
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        sketches = client.gather(client.map(sketch_part, range(8)))
    fit = reduce(weir.RegressionSketch.merge, sketches).solve()
    print(fit)
    np.testing.assert_allclose([fit.rows, *fit.estimates], [400_000, 0, 1, 2, 3], atol=1e-10)


if __name__ == "__main__":
    main()
