"""Fits a Parquet file one Arrow record batch at a time."""

import numpy as np
import pyarrow as pa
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

    fit = weir.regress(pq.ParquetFile("rents.parquet").iter_batches(), target="rent")
    print(fit)
    np.testing.assert_allclose(fit.estimates, [0, 9, 50], atol=1e-8)


if __name__ == "__main__":
    main()
