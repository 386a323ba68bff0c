"""The map against umap-learn, and the approximate neighbour graph against pynndescent."""

from functools import partial

from pynndescent import NNDescent
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from umap import UMAP

import sortal
from benchmarks.timing import embeddings, race
from sortal.compute.neighbors.graph import approximate_knn_graph

K, JUDGED_ROWS = 15, 1_000
LIST_SIZES = (16, 20, 25, 30, 40, 60)  # pynndescent's recall grows with its lists
WARMING_ROWS = 4_200  # on fewer than 4,096, umap-learn takes another way


def own_map(points):
    return sortal.embed(points, method="map").rows.select("dim_1", "dim_2").to_numpy()


def peer_map(points, is_default):
    """It gets no seed, since a seed holds the default layout to one thread."""
    return UMAP(compatibility_layout=is_default).fit_transform(points)


def accuracy(places, labels):
    return cross_val_score(KNeighborsClassifier(10), places, labels).mean()


def own_graph(points):
    return approximate_knn_graph(points, K)[1]


def peer_graph(points, size):
    return NNDescent(points, n_neighbors=size, n_jobs=-1).neighbor_graph[0][:, 1 : K + 1]


def true_neighbours(points):
    search = NearestNeighbors(n_neighbors=K + 1).fit(points)
    return search.kneighbors(points[:JUDGED_ROWS], return_distance=False)[:, 1:]


def recall(found, true):
    return (found[: len(true), :, None] == true[:, None]).any(axis=1).mean()


def run(rows=100_000, columns=384):
    points, labels = embeddings(rows, columns)
    for is_default in (True, False):
        peer_map(points[:WARMING_ROWS], is_default)  # compiles pynndescent too

    def accuracies(ours, theirs):
        return f"10-NN accuracy {accuracy(ours, labels):.3f} and {accuracy(theirs, labels):.3f}"

    work = f"{rows:,} × {columns}"
    for name, is_default in ("umap-learn", True), ("its newer layout", False):
        peers = {name: partial(peer_map, points, is_default)}
        race(f'`embed(method="map")`, {work}', partial(own_map, points), peers, accuracies)

    true = true_neighbours(points)
    wanted = recall(own_graph(points), true)
    enough = (size for size in LIST_SIZES if recall(peer_graph(points, size), true) >= wanted)
    size = next(enough, LIST_SIZES[-1])

    def recalls(ours, theirs):
        return f"recall {recall(ours, true):.3f} and {recall(theirs, true):.3f}"

    peers = {f"pynndescent, lists of {size},": partial(peer_graph, points, size)}
    race(f"Graph of the {K} nearest, {work}", partial(own_graph, points), peers, recalls)
