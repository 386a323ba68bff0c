"""Find items that go together."""

from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.errors import InputError
from sortal.itemsets.eclat import Baskets, Itemsets
from sortal.itemsets.rules import Rules
from sortal.jobs.common.baskets import all_lists, find_baskets, list_column
from sortal.jobs.common.cell_items import item_codings
from sortal.jobs.common.checks import check_whole
from sortal.jobs.common.dataset import Dataset
from sortal.jobs.common.encoding import used_for
from sortal.jobs.common.gated_models import only_items
from sortal.jobs.common.result import Result
from sortal.jobs.common.running import job, result_of
from sortal.jobs.rules.mining import mine_exact, mine_surprising
from sortal.jobs.rules.options import RulesOptions
from sortal.jobs.rules.summary import RuleEntry, RulesSummary
from sortal.jobs.rules.view import RulesView
from sortal.model.rules import RuleModel
from sortal.summaries.columns import ColumnEntry
from sortal.table.blocks.table import Table
from sortal.table.values.baskets import ItemCoding, coded
from sortal.table.values.columns import Column
from sortal.table.values.sharing import Gate

SHORT_LIST, LISTED, MODEL_RULES = 50, 100, 5_000
BANDS = 3
COLUMNS = ("if", "then", "support", "confidence", "lift")


@job(RulesOptions)
def rules(options: RulesOptions) -> Result[RulesSummary]:
    """Find items that go together, as rows of `if`, `then`, `support`, `confidence` and `lift`.

    Examples
    --------
    >>> baskets = [["tea", "milk"], ["tea", "milk"], ["milk"], ["jam"]]
    >>> rules(baskets, min_support=0.5, min_confidence=0.9).rows.rows()
    [('tea', 'milk', 0.5, 1.0, 1.3333333333333333)]
    """
    support, confidence, top = options.min_support, options.min_confidence, options.top
    for option, share in (("--min-support", support), ("--min-confidence", confidence)):
        if share is not None and not 0 <= share <= 1:
            raise InputError(f"{option} is a share from 0 to 1; got {share}.")
    if top is not None:
        check_whole(top, "--top", 1)
    dataset, form = find_baskets(options.data, options, options.basket, options.item)
    dataset = replace(dataset, gate=dataset.gate.without_count)
    dataset, cells, columns = _item_columns(dataset, form.item)
    baskets, names = coded(dataset.gate.baskets(all_lists(dataset.table, cells)))
    if not names:
        raise InputError("The baskets hold no items.")
    notes: list[str] = []
    baskets = _without_contacts(baskets, names, dataset.gate, notes)
    if support is None:
        sets, found = mine_surprising(baskets, len(names), confidence or 0, notes)
    else:
        sets, found = mine_exact(baskets, support, confidence or 0)
    shown = found.take(slice(top or (SHORT_LIST if support is None else None)))
    rows = _table(sets, shown, names)
    if rows.height < (count := len(found.wholes)):
        notes.append(f"These are the first {rows.height:,} of {count:,} rules; --top shows more.")
    summary: RulesSummary = {
        **dataset.header("rules"),
        "n_items": len(names),
        "n_frequent_sets": len(sets),
        "n_rules": rows.height,
        "min_support": support,
        "min_confidence": confidence,
        "rules": cast(list[RuleEntry], rows.head(LISTED).to_dicts()),
        "columns": columns,
        **dataset.footer(notes),
    }
    items, lefts, rights, confidences = _for_model(sets, found, names)
    cells = tuple(only_items(coding, frozenset(items)) for coding in cells)
    model = RuleModel(
        items, lefts, rights, confidences, form.basket, form.item, cells, dataset.locale
    )
    return result_of(dataset, Table.of(rows), RulesView(summary), model)


def _item_columns(
    dataset: Dataset, item: str | None
) -> tuple[Dataset, tuple[ItemCoding, ...], list[ColumnEntry]]:
    """Return how a table's cells become items, and what the summary says of the columns."""
    if list_column(dataset):
        return dataset, (), [used_for(Column(item, "category"), "the items")] if item else []
    dataset, cells = item_codings(dataset, BANDS)
    return dataset, cells, [role.entry() for role in dataset.roles.all]


def _without_contacts(baskets: Baskets, names: list[str], gate: Gate, notes: list[str]) -> Baskets:
    allowed = np.array([gate.allows_item(name) for name in names])
    if allowed.all():
        return baskets
    if not allowed.any():
        raise InputError("Every item is a contact detail. To find rules in them, give --show-ids.")
    notes.append("Items that are contact details were left out; --show-ids keeps them.")
    kept = allowed[baskets.items]
    return Baskets.from_pairs(baskets.owners[kept], baskets.items[kept], baskets.size)


def _table(sets: Itemsets, found: Rules, names: list[str]) -> pl.DataFrame:
    """Many rules share a left side, so each is written out only once."""
    labels, needed = pl.Series([*names, None], dtype=pl.String), np.zeros(len(sets) + 1, bool)
    needed[found.lefts] = True
    members = np.sort(sets.members(np.flatnonzero(needed)), axis=1)
    lefts = labels.clear()
    if len(members):
        words = labels[members.ravel() % len(labels)]  # the padding, -1, takes the blank
        lefts = words.reshape(members.shape).arr.join(", ")
    columns = lefts[(np.cumsum(needed) - 1)[found.lefts]], labels[found.rights]
    return pl.DataFrame(dict(zip(COLUMNS, (*columns, *found.figures(sets)), strict=True)))


def _for_model(
    sets: Itemsets, found: Rules, names: list[str]
) -> tuple[tuple[str, ...], Array, Array, Array]:
    """Keep the most confident of the rules that make their item likelier, and just their items."""
    _, confidence, lift = found.figures(sets)
    kept = np.flatnonzero(lift > 1)
    if len(kept) > MODEL_RULES:
        kept = np.sort(kept[np.argpartition(-confidence[kept], MODEL_RULES)[:MODEL_RULES]])
    kept = kept[np.argsort(-confidence[kept], kind="stable")]
    lefts, rights = sets.members(found.lefts[kept]), found.rights[kept]
    used = np.unique(np.r_[lefts[lefts >= 0], rights])
    lefts = np.where(lefts < 0, -1, np.searchsorted(used, lefts))
    items = tuple(names[code] for code in used)
    return items, lefts, np.searchsorted(used, rights), confidence[kept]
