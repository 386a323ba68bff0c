"""The `embed` job: fewer columns, or learnt vectors."""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import polars as pl

from sortal.compute.arrays import Array, distinct_rows
from sortal.errors import InputError
from sortal.explain.flat_map import MAP_ROWS, axis_title
from sortal.explain.phrases import axis_phrases
from sortal.jobs.baskets import (
    Form,
    all_lists,
    cells_of,
    list_column,
    lists_in,
    running_on_baskets,
    with_text_lists,
)
from sortal.jobs.describing import column_entries
from sortal.jobs.options import Shared, check_whole
from sortal.jobs.reducing import reduced
from sortal.jobs.result import HOLDS_ROWS, Result
from sortal.jobs.run import Run, running
from sortal.model.embedding import Atlas, EmbedModel, TokenModel, as_tokens
from sortal.progress import announce
from sortal.table.baskets import Cells
from sortal.table.columns import Values
from sortal.table.encoder import Encoder
from sortal.table.roles import Roles
from sortal.table.words import SELF, Tokens, Words, full_words
from sortal.vectors.pca import principal_axes
from sortal.vectors.sharpening import unit_rows

METHODS = ("pca", SELF, "map")
USUAL_SHARE, USUAL_DIMS, MOST_DIMS = 0.9, 32, 1_000
ATLAS_ROWS, ATLAS_DIMS = 3_000, 50
EXACT_ROWS = 300  # on so few, every pair is quicker than a tree
LABEL_ROOM = (0.007, 0.03)  # of the picture: a letter's width, and a line's height
BANDS = 8
LEARNT_ROWS = 300_000
SHOWN_TOKENS, LISTED_TOKENS, NEIGHBOURS = 150, 40, 5


def embed(
    data: Any,
    *,
    method: str = "pca",
    dims: float | None = None,
    basket: str | None = None,
    item: str | None = None,
    text_model: str | None = None,
    **shared: Unpack[Shared],
) -> Result:
    """Give each row a short vector, as the columns `dim_1`, `dim_2` and so on.

    For "pca", a `dims` below 1 is the share of the variance to keep, and the result's `inverse`
    turns vectors back into columns.

    Examples
    --------
    >>> result = embed({"a": [1, 2, 3, 5], "b": [2.1, 3.9, 6.1, 9.9]})
    >>> result.rows.columns, round(result.summary["variance_kept"], 2)
    (['a', 'b', 'dim_1'], 1.0)
    """
    if method not in METHODS:
        raise InputError(f"--method must be one of {', '.join(METHODS)}; got {method!r}.")
    if method != "pca" and dims is not None:
        check_whole(int(dims) if dims == int(dims) else dims, "--dims", 1)
        if dims > (3 if method == "map" else MOST_DIMS):
            raise InputError(
                f"--method {method} takes at most {3 if method == 'map' else MOST_DIMS} --dims."
            )
    if method == SELF:
        with running_on_baskets(
            "embed", data, shared, Form(basket, item) if basket or item else None
        ) as run:
            return run.deliver(_learnt(run, int(dims or USUAL_DIMS), basket, item))
    if basket or item:
        raise InputError("--basket and --item need --method self.")
    with running("embed", data, shared) as run:
        roles = run.roles()
        sample = run.sample(roles)
        encoder = run.encoder(roles, sample, text_model)
        summary: dict[str, Any] = {"columns": column_entries(run, roles, encoder)}
        wanted = USUAL_SHARE if dims is None else dims
        narrow, shares = reduced(
            run,
            encoder,
            wanted if method == "pca" else min(ATLAS_DIMS, encoder.width),
        )
        matrix, atlas = narrow.encode(sample.values, slice(ATLAS_ROWS)), None
        if method == "map":
            atlas = _atlas(matrix, int(dims or 2), run.seed)
            run.notes += [
                HOLDS_ROWS,
                f"The map was drawn for {len(atlas.rows):,} rows; others go beside their nearest.",
            ]
        else:
            summary |= {
                "variance_kept": float(shares[: narrow.width].sum()),
                "dimensions": _meanings(encoder, narrow, shares, sample.values, matrix),
            }
        model = EmbedModel(
            narrow, atlas, method, run.source.findings.habits, run.baseline(narrow.columns, sample)
        )
        rows = run.with_added(model.apply, model.adds, "Placing the rows")
        places = _places((atlas.place(matrix) if atlas else matrix)[:MAP_ROWS])
        summary |= {"method": method, "dims": len(model.adds)}
        return run.deliver(
            run.finish(rows, summary, model, map=places, shares=shares[:50].tolist())
        )


def _meanings(
    encoder: Encoder, narrow: Encoder, shares: Array, values: Values, matrix: Array
) -> list[dict[str, Any]]:
    assert narrow.projection is not None
    texts = {each.name: each for each in encoder.columns if each.kind == "text"}

    def meaning(axis: Array, places: Array) -> str:
        weights = {name: np.square(axis[own]).sum() for name, own in encoder.spans.items()}
        if text := texts.get(max(weights, key=weights.__getitem__)):
            return axis_phrases(text, values[text.name][: len(places)], places)
        return f"High values go with {axis_title(encoder, axis, count=4)}."

    return [
        {"name": f"dim_{at + 1}", "variance": float(shares[at]), "meaning": meaning(*each)}
        for at, each in enumerate(zip(narrow.projection.T, matrix.T, strict=True))
    ]


def _atlas(matrix: Array, dims: int, seed: int) -> Atlas:
    from sklearn.manifold import TSNE  # slow to import

    announce("Drawing the map")
    rows = matrix[np.sort(distinct_rows(matrix)[0])]
    if len(rows) < 5:
        raise InputError("A map needs at least 5 different rows.")
    start = "pca" if rows.shape[1] >= dims else "random"
    drawing = TSNE(
        dims,
        perplexity=min(30, (len(rows) - 1) / 3),
        max_iter=600,
        init=start,
        random_state=seed,
        method="exact" if len(rows) <= EXACT_ROWS else "barnes_hut",
    )
    return Atlas(rows, drawing.fit_transform(rows))


def _learnt(run: Run, dims: int, basket: str | None, item: str | None) -> Result:
    cells: tuple[Cells, ...] = ()
    columns = []
    if not list_column(run):
        roles = run.roles()
        sample, columns = run.sample(roles), [role.entry() for role in roles.all]
        if any(each.kind == "text" for each in roles.used):
            return _learnt_words(run, roles, sample.values, dims)
        cells = cells_of(roles.used, sample.values, BANDS)
        lists = lists_in(sample.frame, cells)
    else:
        lists = all_lists(run.table, cells).gather_every(len(run.table) // LEARNT_ROWS + 1)
    announce("Learning vectors")
    model = TokenModel(
        Tokens.learn(as_tokens(lists), dims, run.seed),
        basket,
        item,
        cells,
        run.source.findings.habits,
    )
    rows = run.with_added(partial(token_vectors, model), model.adds, "Placing the rows").transform(
        with_text_lists
    )
    summary, pictures = _neighbours(model.tokens, list(model.tokens.names))
    return run.finish(rows, summary | {"dims": dims, "columns": columns}, model, **pictures)


def token_vectors(model: TokenModel, block: pl.DataFrame) -> pl.DataFrame:
    return model.vectors(lists_in(block, model.cells))


def _learnt_words(run: Run, roles: Roles, values: dict[str, Array], dims: int) -> Result:
    if len(roles.used) > 1:
        raise InputError(
            "--method self takes one column of text, or columns without text. Name it in --use."
        )
    (column,) = roles.used
    words = Words.fit(column, values[column.name], SELF, run.seed, dims)
    assert words.tokens
    model = EmbedModel(
        Encoder((replace(words, mean=words.mean * 0, scale=1.0),)),
        None,
        SELF,
        run.source.findings.habits,
    )
    rows = run.with_added(model.apply, model.adds, "Placing the rows")
    summary, pictures = _neighbours(
        words.tokens, full_words(words.tokens.names, values[column.name])
    )
    return run.finish(
        rows,
        summary | {"dims": dims, "columns": [role.entry() for role in roles.all]},
        model,
        **pictures,
    )


def _neighbours(tokens: Tokens, labels: list[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """List and map the common tokens. They come commonest first; the very first say little."""
    first = int(np.argmax(tokens.weights > 1.5)) if len(labels) > 2 * SHOWN_TOKENS else 0
    vectors = unit_rows(tokens.vectors[: 10 * SHOWN_TOKENS])
    shown = np.arange(first, min(first + SHOWN_TOKENS, len(vectors)))
    nearest = np.argsort(-vectors[shown[:LISTED_TOKENS]] @ vectors.T, axis=1, kind="stable")[
        :, 1 : NEIGHBOURS + 1
    ]
    listed = [
        {"token": labels[own], "nearest": [labels[each] for each in others]}
        for own, others in zip(shown, nearest, strict=False)
    ]
    axes = principal_axes(vectors[shown])
    flat = _places((vectors[shown] - axes.mean) @ axes.directions)
    places = _legible(flat | {"labels": [labels[each] for each in shown]})
    return {"method": SELF, "n_tokens": len(labels), "neighbours": listed}, {"map": places}


def _legible(places: dict[str, Any]) -> dict[str, Any]:
    """Leave out each label that would be printed over a commoner one."""
    x, y = (np.array(places[axis]) / (np.ptp(places[axis]) or 1) for axis in "xy")
    halves = np.array([len(each) + 1 for each in places["labels"]]) * LABEL_ROOM[0] / 2
    clash = (abs(x - x[:, None]) < halves + halves[:, None]) & (abs(y - y[:, None]) < LABEL_ROOM[1])
    kept: list[int] = []
    for at in range(len(x)):
        if not clash[at, kept].any():
            kept.append(at)
    return {key: [each[at] for at in kept] for key, each in places.items()}


def _places(vectors: Array) -> dict[str, Any]:
    x, y = (
        np.column_stack([vectors, np.arange(len(vectors)) * 0.618 % 1])[:, :2]
        .astype(float)
        .round(4)
        .T
    ).tolist()
    return {"x": x, "y": y}
