"""Seeded streams for verdicts.py. Each is too large to be kept whole in 48M."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree

ORDER = 200_000
Random = np.random.Generator
# Rows, columns and values of one triangle of a symmetric matrix, in the order of their arrival.
Stream = tuple[np.ndarray, np.ndarray, np.ndarray]
# A family gives such a stream, or a data matrix for PCA.
Family = Callable[[Random], Stream | sp.csr_array]


def joined(*streams: Stream) -> Stream:
    rows, columns, values = (np.concatenate(parts) for parts in zip(*streams, strict=True))
    return rows, columns, values


def reordered(stream: Stream, turn: np.ndarray) -> Stream:
    return stream[0][turn], stream[1][turn], stream[2][turn]


def shuffled(random: Random, *streams: Stream) -> Stream:
    stream = joined(*streams)
    return reordered(stream, random.permutation(len(stream[0])))


def edges(rows: np.ndarray, columns: np.ndarray, weight: float | np.ndarray = 1.0) -> Stream:
    apart = rows != columns
    return rows[apart], columns[apart], np.broadcast_to(weight, rows.shape)[apart]


def by_popularity(random: Random, size: int, power: float, count: int) -> np.ndarray:
    """Draws from 0 to size - 1, with chances that fall as that power of the rank."""
    chances = np.arange(1.0, size + 1) ** -power
    return np.asarray(random.choice(size, count, p=chances / chances.sum()))


def random_edges(random: Random, ids: np.ndarray, count: int, weight: float = 1) -> Stream:
    return edges(random.choice(ids, count), random.choice(ids, count), weight)


def some_ids(random: Random, count: int, order: int = ORDER) -> np.ndarray:
    return np.asarray(random.choice(order, count, replace=False))


def community(random: Random, ids: np.ndarray, density: float = 1, weight: float = 1) -> Stream:
    rows, columns = np.tril_indices(len(ids), -1)
    linked = random.random(len(rows)) < density
    return edges(ids[rows[linked]], ids[columns[linked]], weight)


def on_diagonal(values: np.ndarray) -> Stream:
    return np.arange(len(values)), np.arange(len(values)), values


def planted(random: Random, support: int, tail: float = 0) -> Stream:
    """Rank 8, with coordinates that fall as a power `tail` of their rank."""
    sizes = np.arange(1, support + 1)[:, None] ** -float(tail)
    vectors = np.linalg.qr(random.permuted(sizes * random.standard_normal((support, 8)), axis=0))[0]
    matrix = (vectors * 0.7 ** np.arange(8)) @ vectors.T
    rows, columns = np.tril_indices(support)
    ids = some_ids(random, support)
    return ids[rows], ids[columns], matrix[rows, columns]


def noise(random: Random, count: int, norm: float) -> Stream:
    rows, columns = random.integers(0, ORDER, (2, count))
    return rows, columns, norm * random.standard_normal(count) / np.sqrt(2 * count)


def low_rank(random: Random) -> Stream:
    return shuffled(random, planted(random, 1100, tail=random.uniform(0, 0.8)))


def noisy(random: Random) -> Stream:
    signal = planted(random, int(random.integers(50, 300)))
    return shuffled(random, signal, noise(random, 800_000, random.uniform(0.5, 6)))


def power_law(random: Random) -> Stream:
    rows, columns = by_popularity(random, ORDER, random.uniform(0.5, 0.9), 1_600_000).reshape(2, -1)
    return rows, columns, np.ones(len(rows))


def cancelling(random: Random) -> Stream:
    rows, columns, values = noise(random, 400_000, 10 ** random.uniform(0, 3))
    signal = joined(planted(random, 100), noise(random, 1000, 0.05))
    return joined((rows, columns, values), signal, shuffled(random, (rows, columns, -values)))


def in_pieces(random: Random) -> Stream:
    rows, columns, values = planted(random, 100)
    pieces = np.tile(rows, 100), np.tile(columns, 100), np.tile(values / 100, 100)
    return shuffled(random, pieces, noise(random, 600_000, random.uniform(0.5, 4)))


def cliques_on_a_ridge(random: Random) -> Stream:
    cliques = [community(random, some_ids(random, size), weight=0.5) for size in (180, 120, 90, 50)]
    ridge = on_diagonal(np.full(ORDER, random.uniform(0.5, 6)))
    return shuffled(random, ridge, noise(random, 800_000, 30), *cliques)


def lognormal_diagonal(random: Random) -> Stream:
    diagonal = on_diagonal(random.lognormal(0, random.uniform(1, 1.6), ORDER))
    return shuffled(random, diagonal, noise(random, 1_000_000, random.uniform(300, 1500)))


def laplacian(random: Random) -> Stream:
    ends = by_popularity(random, ORDER, random.uniform(0.4, 0.7), 2_000_000).reshape(2, -1)
    links = edges(ends[0], ends[1], -1.0)
    return shuffled(random, links, on_diagonal(np.bincount(np.r_[links[0], links[1]]) * 1.0))


def dense_with_a_clique(random: Random) -> Stream:
    order = int(random.integers(6000, 16_000))
    degree = 2_400_000 / order
    weight = degree * random.uniform(0.4, 1.3) / 29
    clique = community(random, some_ids(random, 30, order), weight=weight)
    return shuffled(random, random_edges(random, np.arange(order), 1_200_000), clique)


def clique_in_pieces(random: Random) -> Stream:
    piece = community(random, some_ids(random, int(random.integers(25, 80))), weight=0.04)
    background = random_edges(random, np.arange(ORDER // 2), 1_500_000, random.uniform(0.1, 0.5))
    return shuffled(random, background, *[piece] * 25)


def web_like(random: Random) -> Stream:
    """Hubs, and sites whose pages all link to the same few, listed page by page."""
    popular = random.permutation(ORDER)[by_popularity(random, ORDER, 0.9, 700_000)]
    parts = [edges(random.integers(0, ORDER, len(popular)), popular)]
    for pages in (6000 / np.arange(1, 60) ** 0.7).astype(int):
        first, menu = random.integers(0, ORDER - pages), random.integers(3, 25)
        rows, columns = np.divmod(np.arange(pages * menu), menu)
        parts.append(edges(first + rows, first + columns))
    stream = joined(*parts)
    return reordered(stream, np.argsort(stream[0], kind="stable"))


def communities(random: Random) -> Stream:
    """Many small dense groups and no hubs, as in a graph of nearest neighbours."""
    sizes = (random.uniform(100, 250) / np.arange(1, 2500) ** 0.25).astype(int)
    groups = [community(random, some_ids(random, size), random.uniform(0.3, 0.9)) for size in sizes]
    return shuffled(random, *groups, random_edges(random, np.arange(ORDER), 300_000))


def block_model(random: Random) -> Stream:
    sizes = random.integers(200, 1500, 6)
    blocks = [
        community(random, some_ids(random, size), random.uniform(40, 180) / size) for size in sizes
    ]
    return shuffled(random, *blocks, random_edges(random, np.arange(ORDER), 800_000))


def stars(random: Random) -> Stream:
    degrees = (random.uniform(10_000, 80_000) * 0.6 ** np.arange(10)).astype(int)
    hubs = np.repeat(some_ids(random, len(degrees)), degrees)
    leaves = np.concatenate([some_ids(random, degree) for degree in degrees])
    return shuffled(random, edges(hubs, leaves), random_edges(random, np.arange(ORDER), 800_000))


def unequal_variances(random: Random) -> sp.csr_array:
    samples, features, filled = 30_000, 40_000, int(random.integers(20, 60))
    columns = by_popularity(random, features, random.uniform(0.3, 0.7), samples * filled)
    spreads = random.lognormal(0, random.uniform(0.8, 1.4), features)
    values = spreads[columns] * random.standard_normal(len(columns))
    rows = np.repeat(np.arange(samples), filled)
    return sp.csr_array((values, (rows, columns)), (samples, features))


def bipartite(random: Random) -> Stream:
    """Users and items, with a few dense blocks of shared taste."""
    users, items = ORDER * 3 // 4, ORDER // 4
    chosen = users + by_popularity(random, items, random.uniform(0.4, 0.8), 900_000)
    parts = [edges(random.integers(0, users, len(chosen)), chosen)]
    for fans in random.integers(100, 900, 5):
        block = some_ids(random, fans, users), users + some_ids(random, 60, items)
        rows, columns = (side.ravel() for side in np.meshgrid(*block))
        linked = random.random(len(rows)) < random.uniform(0.4, 1)
        parts.append(edges(rows[linked], columns[linked]))
    return shuffled(random, *parts)


def signed(random: Random) -> Stream:
    """Factions that agree within and disagree across, among random signs."""
    parts = []
    for size in random.integers(60, 350, 5):
        sides = random.choice([-1.0, 1.0], ORDER)
        rows, columns, _ = community(random, some_ids(random, size), random.uniform(0.4, 0.9))
        faithful = random.choice([-1, 1], len(rows), p=[0.1, 0.9])
        parts.append((rows, columns, sides[rows] * sides[columns] * faithful))
    rows, columns, _ = random_edges(random, np.arange(ORDER), 900_000)
    return shuffled(random, (rows, columns, random.choice([-1.0, 1.0], len(rows))), *parts)


def kernel(random: Random) -> Stream:
    """A truncated Gaussian kernel on points in the plane, some of which form tight clusters."""
    clusters = [
        random.random(2) + random.uniform(0.001, 0.003) * random.standard_normal((size, 2))
        for size in random.integers(80, 400, 6)
    ]
    points = np.concatenate([random.random((60_000, 2)), *clusters])
    rows, columns = KDTree(points).query_pairs(0.012, output_type="ndarray").T
    values = np.exp(-((points[rows] - points[columns]) ** 2).sum(1) / 0.005**2)
    return shuffled(random, (rows, columns, values), on_diagonal(np.ones(len(points))))


def banded(random: Random) -> Stream:
    """A band with a rough diagonal and a few wells, row by row."""
    diagonal = random.uniform(0, 2, ORDER)
    for start in some_ids(random, 6, ORDER - 50):
        diagonal[start : start + random.integers(3, 40)] += random.uniform(3, 20)
    rows = np.arange(4, ORDER)
    bands = [edges(rows, rows - offset, 1 / offset) for offset in range(1, 5)]
    stream = joined(on_diagonal(diagonal), *bands)
    return reordered(stream, np.argsort(stream[0], kind="stable"))


def sorted_by_size(random: Random) -> Stream:
    """A weighted graph with hubs and communities, whose heaviest entries come last."""
    ends = by_popularity(random, ORDER, 0.6, 1_800_000).reshape(2, -1)
    groups = [community(random, some_ids(random, n), 0.7) for n in random.integers(80, 260, 5)]
    rows, columns, _ = joined(edges(ends[0], ends[1]), *groups)
    values = random.lognormal(0, random.uniform(0.2, 1), len(rows))
    return reordered((rows, columns, values), np.argsort(values))


def drifting(random: Random) -> Stream:
    """A community that moves on through the rows, and is active to a different degree each time."""
    members = some_ids(random, 700)
    epochs = [
        shuffled(
            random,
            random_edges(random, members[start : start + 100], int(random.integers(2000, 25_000))),
            random_edges(random, np.arange(ORDER), 70_000),
        )
        for start in range(0, 600, 40)
    ]
    return joined(*epochs)


def kronecker(random: Random) -> Stream:
    chances = np.array([random.uniform(0.45, 0.6), 0.19, 0.19, 0.05])
    quarters = random.choice(4, (18, 2_000_000), p=chances / chances.sum())
    return edges(*(2 ** np.arange(18) @ half for half in np.divmod(quarters, 2)))


def indefinite(random: Random) -> Stream:
    """The wanted eigenvalues are small beside negative ones."""
    rows, columns, values = planted(random, 400, tail=0.5)
    negative = rows, columns, -random.uniform(2, 8) * values
    return shuffled(random, planted(random, 120), negative, noise(random, 800_000, 1.5))


def repeated(random: Random) -> Stream:
    size, count = int(random.integers(60, 160)), int(random.integers(2, 8))
    cliques = [community(random, ids) for ids in some_ids(random, size * count).reshape(count, -1)]
    return shuffled(random, random_edges(random, np.arange(ORDER), 900_000, 0.4), *cliques)


def topics(random: Random) -> sp.csr_array:
    """Counts of words, half of which come from one of a few topics."""
    documents, words, length = 25_000, 30_000, 30
    common = by_popularity(random, words, random.uniform(0.6, 1), documents * length)
    vocabularies = some_ids(random, 6 * 150, words).reshape(6, -1)
    topic = np.repeat(by_popularity(random, 6, 1, documents), length)
    own = vocabularies[topic, by_popularity(random, 150, 0.7, documents * length)]
    rows = np.tile(np.repeat(np.arange(documents), length), 2)
    return sp.csr_array((np.ones(len(rows)), (rows, np.r_[common, own])), (documents, words))


# The method was developed with these in view.
KNOWN: list[Family] = [
    low_rank,
    noisy,
    power_law,
    cancelling,
    in_pieces,
    cliques_on_a_ridge,
    lognormal_diagonal,
    laplacian,
    dense_with_a_clique,
    clique_in_pieces,
    web_like,
    communities,
    block_model,
    stars,
    unequal_variances,
]
# These were written after it was fixed.
HELD_OUT: list[Family] = [
    bipartite,
    signed,
    kernel,
    banded,
    sorted_by_size,
    drifting,
    kronecker,
    indefinite,
    repeated,
    topics,
]
