"""The benchmarks' inputs. Each is written once; `n` counts its rows or entries."""

import gzip
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import scipy.io
import scipy.sparse as sp
from common import WEIR, generated, made, measure

Maker = Callable[[int], Path]
COMPRESSORS = {".zst": "zstd -T0", ".gz": "gzip -1", ".xz": "xz -0 -T2", ".bz2": "bzip2"}


def packed(path: Path, suffix: str) -> Path:
    if not suffix:
        return path
    command = f"{COMPRESSORS[suffix]} < {path} > "
    return made(path.name + suffix, lambda to: measure(["sh", "-c", command + str(to)]))


def converted(path: Path, *flags: str) -> Path:
    return made(path.name + ".weir", lambda to: measure([WEIR, "convert", path, to, *flags]))


def as_parquet(path: Path, compression: Any) -> Path:
    return made(
        f"{path.name}.{compression}.parquet",
        lambda to: pl.read_csv(path).write_parquet(to, compression=compression),
    )


def maker(suffix: str) -> Callable[[Callable[[int, np.random.Generator, Path], object]], Maker]:
    def named(write: Callable[[int, np.random.Generator, Path], object]) -> Maker:
        return lambda n: made(
            f"{write.__name__}-{n}.{suffix}", lambda to: write(n, np.random.default_rng(0), to)
        )

    return named


def planted(n: int) -> Path:
    return generated(f"planted-{n}.mtx", "--order", "2^22", "--noise", 1, "--noise-entries", n)


def table(n: int, columns: int = 50, suffix: str = "csv") -> Path:
    return generated(
        f"table-{n}-{columns}.{suffix}", "regression", "--rows", n, "--columns", columns
    )


def panel(n: int, regions: int = 1) -> Path:
    """Ten rows for each worker, a fifth of them away from home, never beyond the next region."""

    def write(path: Path) -> None:
        random = np.random.default_rng(0)
        workers, firms = n // 10, n // 200
        worker, year = random.integers(0, workers, n), random.integers(2005, 2025, n)
        home = random.integers(0, firms, workers)[worker]
        away = (home + random.integers(0, firms // regions, n)) % firms
        firm = np.where(random.random(n) < 0.8, home, away)
        effects = random.standard_normal(workers)[worker] + random.standard_normal(firms)[firm]
        x = random.standard_normal((4, n)) + effects / 2
        y = x[0] - x[1] + x[2] / 2 + effects + year / 10 + random.standard_normal(n)
        columns = {"worker": worker, "firm": firm, "year": year, "y": y}
        columns |= {f"x{at + 1}": values for at, values in enumerate(x)}
        pl.DataFrame(columns).write_csv(path, float_precision=5)

    return made(f"panel-{n}-{regions}.csv", write)


def hashed_words(n: int, features: int = 1_000_000) -> Path:
    def write(path: Path) -> None:
        from sklearn.datasets import dump_svmlight_file

        random = np.random.default_rng(0)
        places = (np.repeat(np.arange(n), 30), (features * random.random(30 * n) ** 3).astype(int))
        rows = sp.csr_matrix((np.ones(30 * n), places), (n, features))
        labels = rows @ random.standard_normal(features) + random.standard_normal(n)
        dump_svmlight_file(rows, labels.round(4), str(path), zero_based=False)

    return made(f"words-{n}-{features}.svm", write)


def corpus(n: int, words: int = 100_000) -> Path:
    return generated(f"corpus-{n}-{words}.mtx", "corpus", "--documents", n, "--words", words)


def power_law(n: int, random: np.random.Generator) -> Any:
    return (max(n // 10, 50) * random.random((n, 2)) ** 3).astype(int)


def symmetric(n: int, random: np.random.Generator, values: Any) -> Any:
    ends = power_law(n, random)
    half = sp.coo_array((values, ends.T), (ends.max() + 1,) * 2)
    return half + half.conj().T


def low_rank(n: int, random: np.random.Generator) -> Any:
    factors = random.standard_normal((int(n**0.5), 20)) * 0.8 ** np.arange(20)
    return factors @ factors.T


def normal(n: int, random: np.random.Generator, columns: int, digits: int = 6) -> pl.DataFrame:
    return pl.DataFrame(random.standard_normal((n, columns)).round(digits))


def words(n: int, random: np.random.Generator, prefix: str, count: int) -> pl.Series:
    return (prefix + pl.Series(random.integers(0, count, n)).cast(pl.String)).alias(f"t{count}")


@maker("txt")
def edges(n: int, random: np.random.Generator, to: Path) -> None:
    pl.DataFrame(power_law(n, random)).write_csv(to, separator=" ", include_header=False)


@maker("txt")
def named_edges(n: int, random: np.random.Generator, to: Path) -> None:
    names = pl.DataFrame(power_law(n, random)).select(
        ("user_" + pl.all().cast(pl.String)).name.keep()
    )
    names.write_csv(to, separator=" ", include_header=False)


@maker("mtx")
def pattern(n: int, random: np.random.Generator, to: Path) -> None:
    scipy.io.mmwrite(to, symmetric(n, random, np.ones(n)), field="pattern", symmetry="symmetric")


@maker("mtx")
def both_triangles(n: int, random: np.random.Generator, to: Path) -> None:
    scipy.io.mmwrite(to, symmetric(n // 2, random, random.random(n // 2)), symmetry="general")


@maker("mtx")
def hermitian(n: int, random: np.random.Generator, to: Path) -> None:
    values = random.random(n) + 1j * random.standard_normal(n)
    scipy.io.mmwrite(to, symmetric(n, random, values), symmetry="hermitian")


@maker("mtx")
def dense_text(n: int, random: np.random.Generator, to: Path) -> None:
    scipy.io.mmwrite(to, low_rank(n, random), symmetry="general")


@maker("npy")
def dense_square(n: int, random: np.random.Generator, to: Path) -> None:
    np.save(to, low_rank(n, random))


@maker("csv")
def long_digits(n: int, random: np.random.Generator, to: Path) -> None:
    pl.DataFrame(random.standard_normal((n, 3))).write_csv(to)


@maker("csv")
def exponents(n: int, random: np.random.Generator, to: Path) -> None:
    normal(n, random, 20, 12).write_csv(to, float_scientific=True, float_precision=8)


@maker("csv")
def all_quoted(n: int, random: np.random.Generator, to: Path) -> None:
    normal(n, random, 20).write_csv(to, quote_style="always")


@maker("csv")
def categoricals(n: int, random: np.random.Generator, to: Path) -> None:
    text = [words(n, random, "level, ", 5), words(n, random, "site", 60)]
    pl.DataFrame(text).hstack(normal(n, random, 6, 4)).write_csv(to)


@maker("csv")
def memos(n: int, random: np.random.Generator, to: Path) -> None:
    memo = words(n, random, 'Said "later", and hung up.\nCall again about order no. ', 10**9)
    normal(n, random, 4).insert_column(0, memo.alias("memo")).write_csv(to)


@maker("csv")
def dated(n: int, random: np.random.Generator, to: Path) -> None:
    times = pl.Series("time", 1_700_000_000_000 + 1000 * np.arange(n)).cast(pl.Datetime("ms"))
    normal(n, random, 4).insert_column(0, times).write_csv(to, datetime_format="%F %T")


@maker("csv")
def gaps(n: int, random: np.random.Generator, to: Path) -> None:
    rows = normal(n, random, 20)
    rows.select(pl.when(pl.all().abs() < 2.3).then(pl.all())).write_csv(to)


@maker("csv")
def aliased(n: int, random: np.random.Generator, to: Path) -> None:
    rows = normal(n, random, 100)
    rows.insert_column(1, rows[:, 0].alias("copy")).write_csv(to)


@maker("npy")
def by_column(n: int, random: np.random.Generator, to: Path) -> None:
    np.save(to, random.standard_normal((51, n), np.float32).T)


@maker("npy")
def components(n: int, random: np.random.Generator, to: Path) -> None:
    rows = random.standard_normal((n, 2000))
    for component in range(4):
        loadings = random.standard_normal(50) * 0.8**component
        first = 50 * component
        rows[:, first : first + 50] += np.outer(random.standard_normal(n), loadings)
    np.save(to, rows)


@maker("svm")
def sparse_rows(n: int, random: np.random.Generator, to: Path) -> None:
    """Twenty of a thousand features in each row."""
    features = random.integers(1, 51, (n, 20)) + 50 * np.arange(20)
    values = (random.random((n, 20)) * (1 + 3 * (features < 5))).round(4)
    pairs = [
        pl.format("{}:{}", pl.Series(features[:, at]), pl.Series(values[:, at])).alias(str(at))
        for at in range(20)
    ]
    rows = pl.select(pl.Series("label", random.standard_normal(n).round(4)), *pairs)
    rows.write_csv(to, separator=" ", include_header=False)


@maker("h5ad")
def cells(n: int, random: np.random.Generator, to: Path) -> None:
    """Raw counts of 20,000 genes, from 1,000 reads of each cell of twelve types."""
    import anndata

    genes, reads = 20_000, 1000
    rates = random.lognormal(0, 1.5, genes) * random.lognormal(0, 0.7, (12, genes))
    parts = []
    for own, count in zip(rates, np.diff(np.linspace(0, n, 13).astype(int)), strict=True):
        columns = random.choice(genes, count * reads, p=own / own.sum())
        places = (np.repeat(np.arange(count), reads), columns)
        parts.append(sp.csr_matrix((np.ones(len(columns), np.float32), places), (count, genes)))
    anndata.AnnData(sp.vstack(parts, "csr")[random.permutation(n)]).write_h5ad(to)


def small_files(n: int, suffix: str = "") -> Path:
    """A pattern for `n` files of 200 rows."""

    def write(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for number in range(n):
            text = normal(200, np.random.default_rng(number), 11).write_csv().encode()
            (folder / f"{number}.csv{suffix}").write_bytes(gzip.compress(text) if suffix else text)

    return made(f"small-files-{n}{suffix}", write) / f"*.csv{suffix}"
