"""Fits a Parquet file whose record batches Python filters on the way.

Without such a step, weir.regress("rents.parquet") is all it takes.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import weir


def main() -> None:
    random = np.random.default_rng(0)
    area = random.uniform(20, 200, 100_000)
    city = random.choice(["Graz", "Linz"], len(area))
    pq.write_table(
        pa.table({"area": area, "city": city, "rent": 9 * area + 50 * (city == "Linz")}),
        "rents.parquet",
    )

    batches = pq.ParquetFile("rents.parquet").iter_batches()
    fit = weir.regress((batch.filter(pc.field("area") < 100) for batch in batches), target="rent")
    print(fit)
    assert fit.rows == np.sum(area < 100)
    np.testing.assert_allclose(fit.estimates, [0, 9, 50], atol=1e-8)


if __name__ == "__main__":
    main()
