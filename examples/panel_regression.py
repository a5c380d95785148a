"""Estimates what training adds to pay, with an effect for each worker and each firm."""

from pathlib import Path

import numpy as np
import pandas as pd
import weir

GAIN = 0.05


def write_panel(path: str) -> None:
    """Able workers train more and generous firms offer more, which misleads a plain fit."""
    random = np.random.default_rng(0)
    workers, firms, years = 5000, 200, 10
    ability, generosity = random.normal(0, 0.3, workers), random.normal(0, 0.2, firms)
    worker = np.repeat(np.arange(workers), years)
    year = np.tile(np.arange(2010, 2010 + years), workers)
    job = np.cumsum((year == 2010) | (random.random(len(year)) < 0.2))
    firm = random.integers(0, firms, job.max() + 1)[job]
    hidden = ability[worker] + generosity[firm]
    training = random.poisson(np.exp(hidden))
    pay = np.exp(3 + GAIN * training + hidden + 0.02 * (year - 2010))
    pay *= random.lognormal(0, 0.1, len(pay))
    columns = {"worker": worker, "firm": firm, "year": year, "training": training, "pay": pay}
    pd.DataFrame(columns).to_csv(path, index=False)


def main() -> None:
    write_panel("panel.csv")

    plain, within = weir.regress(
        "panel.csv",
        formula=["log(pay) ~ training", "log(pay) ~ training | worker + firm + year"],
        where="year >= 2012",
        cluster="firm",
        table="models.md",
    )
    print(within, Path("models.md").read_text(), sep="\n\n")
    assert plain.coefficients[1].ci_low > 2 * GAIN
    assert within.coefficients[0].ci_low < GAIN < within.coefficients[0].ci_high


if __name__ == "__main__":
    main()
