"""The `rules` job: items that go together."""

import math
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
import polars as pl

from sortal.errors import InputError
from sortal.itemsets import mining
from sortal.itemsets.mining import Baskets, Itemsets, TooManyError, frequent_itemsets
from sortal.itemsets.rules import MOST_RULES, Rules, rules_meeting, surprising_rules
from sortal.jobs.baskets import Form, all_lists, cells_of, list_column, running_on_baskets
from sortal.jobs.options import Shared, check_whole
from sortal.jobs.result import Result
from sortal.jobs.run import Run
from sortal.model.rules import RuleModel
from sortal.table.baskets import Cells, coded
from sortal.table.source import Table

SHORT_LIST, LISTED, MODEL_RULES = 50, 100, 5_000
# Without thresholds: a rule in fewer baskets cannot be significant; a longer one is hard to use.
LEAST_BASKETS, LONGEST, USUAL_SETS = 5, 4, 300_000
BANDS = 3


def rules(
    data: Any,
    *,
    basket: str | None = None,
    item: str | None = None,
    min_support: float | None = None,
    min_confidence: float | None = None,
    top: int | None = None,
    **shared: Unpack[Shared],
) -> Result:
    """Find items that go together, as rows of `if`, `then`, `support`, `confidence` and `lift`.

    Examples
    --------
    >>> baskets = [["tea", "milk"], ["tea", "milk"], ["milk"], ["jam"]]
    >>> rules(baskets, min_support=0.5, min_confidence=0.9).rows.rows()
    [('tea', 'milk', 0.5, 1.0, 1.3333333333333333)]
    """
    for option, share in (("--min-support", min_support), ("--min-confidence", min_confidence)):
        if share is not None and not 0 <= share <= 1:
            raise InputError(f"{option} is a share from 0 to 1; got {share}.")
    if top is not None:
        check_whole(top, "--top", 1)
    with running_on_baskets(
        "rules", data, shared, Form(basket, item) if basket or item else None
    ) as run:
        cells: tuple[Cells, ...] = ()
        entry = {"name": item, "kind": "category", "used": True, "reason": "the items"}
        columns = [entry] if item else []
        if not list_column(run):
            roles = run.roles(keeps_outcomes=True)
            columns, cells = (
                [role.entry() for role in roles.all],
                cells_of(roles.used, run.sample(roles).values, BANDS),
            )
        baskets, names = coded(all_lists(run.table, cells))
        if not names:
            raise InputError("The baskets hold no items.")
        sets, found = (
            _surprising(run, baskets, len(names), min_confidence)
            if min_support is None
            else _exact(baskets, min_support, min_confidence or 0)
        )
        table = _table(sets, found, names, by_lift=min_support is not None)
        shown = table.head(top or (SHORT_LIST if min_support is None else table.height))
        if shown.height < table.height:
            run.notes.append(
                f"These are the first {shown.height:,} of {table.height:,} rules; --top shows more."
            )
        summary = {
            "n_items": len(names),
            "n_frequent_sets": len(sets),
            "n_rules": shown.height,
            "min_support": min_support,
            "min_confidence": min_confidence,
            "rules": shown.head(LISTED).to_dicts(),
            "columns": columns,
        }
        model = RuleModel(
            *_for_model(sets, found, names), basket, item, cells, run.source.findings.habits
        )
        return run.deliver(run.finish(Table.of(shown), summary, model))


def _exact(baskets: Baskets, support: float, confidence: float) -> tuple[Itemsets, Rules]:
    def mine(least: int) -> tuple[Itemsets, Rules]:
        sets = frequent_itemsets(baskets, least)
        return sets, rules_meeting(sets, confidence)

    least = max(math.ceil(support * baskets.size - 1e-9), 1)
    try:
        return mine(least)
    except TooManyError:
        fitting, _ = _lowest_that_fits(mine, least, baskets.size)
    share = fitting / baskets.size
    remedy = (
        f"--min-support {min(share * 1.01, 1):.3g} would fit."
        if share <= 1
        else "No support would fit; leave out --min-support."
    )
    raise InputError(
        f"A support of {support:g} gives over {mining.MOST_SETS:,} frequent sets "
        f"or {MOST_RULES:,} rules, the limits. {remedy}"
    )


def _lowest_that_fits(mine: Callable[[int], Any], too_low: int, most: int) -> tuple[int, Any]:
    """Return a count within a fifth of the lowest that `mine` can manage, and its result."""
    high, found = most + 1, None
    while high > too_low + 1 and high > (1.2 if high <= most else 1) * too_low:
        middle = min(max(round(math.sqrt(too_low * high)), too_low + 1), high - 1)
        try:
            high, found = middle, mine(middle)
        except TooManyError:
            too_low = middle
    return high, found


def _surprising(
    run: Run, baskets: Baskets, items: int, confidence: float | None
) -> tuple[Itemsets, Rules]:
    baskets = _without_echoes(baskets, items)

    def mine(least: int) -> Itemsets:
        return frequent_itemsets(baskets, least, LONGEST, USUAL_SETS)

    try:
        sets = mine(LEAST_BASKETS)
    except TooManyError:
        least, sets = _lowest_that_fits(mine, LEAST_BASKETS, baskets.size)
        sets = sets or mine(least)
        run.notes.append(f"Only rules that hold in {least:,} baskets or more were tried.")
    found = surprising_rules(sets, items)
    return sets, found.take(found.figures(sets)[1] >= (confidence or 0))


def _without_echoes(baskets: Baskets, items: int) -> Baskets:
    """Of items that are always in the same baskets, two say all that there is to say."""
    owners, tokens = baskets.owners, np.random.default_rng(0).random(baskets.size)
    marks = pl.Series(np.bincount(baskets.items, tokens[owners], items)).to_frame("mark")
    kept = (
        marks.select(pl.int_range(pl.len()).over("mark") < 2).to_series().to_numpy()[baskets.items]
    )
    return Baskets.from_pairs(owners[kept], baskets.items[kept], baskets.size)


def _table(sets: Itemsets, found: Rules, names: list[str], by_lift: bool) -> pl.DataFrame:
    if by_lift:
        found = found.take(np.argsort(-found.figures(sets)[2].astype(np.float32), kind="stable"))
    labels, needed = pl.Series(names), np.zeros(len(sets) + 1, bool)
    needed[found.lefts] = True
    members = np.sort(sets.members(np.flatnonzero(needed)), axis=1)
    words = [
        labels.gather(pl.Series(each).set(pl.Series(each < 0), None)).alias(str(at))
        for at, each in enumerate(members.T)
    ]
    lefts = (
        pl.DataFrame(words)
        .select(pl.concat_str(pl.all(), separator=", ", ignore_nulls=True))
        .to_series()
        if words
        else labels.clear()
    )
    sides = {
        "if": lefts.gather((np.cumsum(needed) - 1)[found.lefts]),
        "then": labels.gather(found.rights),
    }
    return pl.DataFrame(
        sides | dict(zip(("support", "confidence", "lift"), found.figures(sets), strict=True))
    )


def _for_model(
    sets: Itemsets, found: Rules, names: list[str]
) -> tuple[tuple[str, ...], Any, Any, Any]:
    """Keep the most confident of the rules that make their item likelier, and just their items."""
    _, confidence, lift = found.figures(sets)
    kept = np.flatnonzero(lift > 1)
    if len(kept) > MODEL_RULES:
        kept = np.sort(kept[np.argpartition(-confidence[kept], MODEL_RULES)[:MODEL_RULES]])
    kept = kept[np.argsort(-confidence[kept], kind="stable")]
    lefts, rights = sets.members(found.lefts[kept]), found.rights[kept]
    used = np.unique(np.r_[lefts[lefts >= 0], rights])
    lefts = np.where(lefts < 0, -1, np.searchsorted(used, lefts))
    return (
        tuple(names[each] for each in used),
        lefts,
        np.searchsorted(used, rights),
        confidence[kept],
    )
