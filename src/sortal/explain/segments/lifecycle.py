"""The trade's names for a log's customers (RFM analysis), where the figures earn them."""

from dataclasses import dataclass, replace

import numpy as np

from sortal.compute.runtime.arrays import Array
from sortal.explain.segments.traits import Trait
from sortal.explain.segments.wording import Wording, graded
from sortal.table.purchases.rollup import MEANINGS
from sortal.table.values.columns import Values

MOST = 0.75  # more of a segment must be so, or the middle half in its sentence could disagree
# Silences that put a repeat buyer at risk and make anyone lapsed: in usual gaps, and at least days.
AT_RISK, LAPSED = (3, 60), (6, 120)
NEW_DAYS = 90  # or a quarter of the window, if that is less
MIN_WINDOW = 90  # in a shorter log, someone first seen lately may have been a customer for years
LOYAL_ORDERS = 3
CHAMPIONS_SHARE, CHAMPIONS_LIFT = 0.35, 1.5  # at most so many, with so many times their share
_TENURES = "tenure_in_window", "tenure_days"
# Each figure's words for a name, low and high; and how a sentence gives its values.
_GRADED = {
    "net_spend": ("low", "high", "spend"),
    "order_value": ("low", "high", "order value"),
    "basket_size": ("small", "large", "baskets"),
    "orders": ("few", "many", "orders"),
}
_PLAIN = {
    "recency_days": ("more recent", "less recent"),
    "tenure_days": ("newer", "longer-standing"),
    "tenure_in_window": ("newer", "longer-standing"),
    "returned_share": ("few returns", "with returns"),
}
CLAUSES = {
    "recency_days": "last bought {} ago",
    "orders": "placed {} orders",
    "net_spend": "spent {}",
    "order_value": "spent {} an order",
    "basket_size": "bought {} units an order",
    "tenure_days": "first bought {} ago",
    "tenure_in_window": "first bought {} ago in this period",
    "returned_share": "returned {} of what they bought",
}


@dataclass(frozen=True)
class Stage:
    name: str
    rows: Array  # that are at this stage
    evidence: tuple[str, ...]  # the figures that show it, which the sentence then gives
    implied: tuple[str, ...] = ()  # those that would only repeat it


def stages_of(values: Values, segments: Array, k: int, window: int) -> list[Stage | None]:
    if "orders" not in values or "recency_days" not in values:
        return [None] * k
    is_late, is_lapsed = _silences(values, window)
    stages = _stages(values, window, is_late, is_lapsed)
    members = [segments == at for at in range(k)]
    found = [
        next((own for own in stages if member.any() and own.rows[member].mean() > MOST), None)
        for member in members
    ]
    worth, recency = values.get("net_spend", values["orders"]), values["recency_days"]
    best = int(np.argmax([np.median(worth[own]) if own.any() else -np.inf for own in members]))
    member, stage = members[best], found[best]
    is_lifted = worth[member].mean() >= CHAMPIONS_LIFT * worth.mean() > 0
    if not (stage and is_lifted and member.mean() <= CHAMPIONS_SHARE):
        return found
    if stage.name == "new" and "net_spend" in values:
        found[best] = replace(
            stage, name="new big spenders", evidence=(*stage.evidence, "net_spend")
        )
    elif (
        stage.name in ("loyal", "repeat buyers")
        and is_late[member].mean() < 0.5
        and np.median(recency[member]) <= np.median(recency)
    ):
        evidence = "orders", "net_spend", "recency_days"
        found[best] = replace(stage, name="champions", evidence=evidence)
    return found


def _silences(values: Values, window: int) -> tuple[Array, Array]:
    """Return who is late and who has lapsed, by the shop's own usual gap between orders."""
    orders, recency, gap = values["orders"], values["recency_days"], window / 4
    tenure = next((values[name] for name in _TENURES if name in values), None)
    if tenure is not None and (is_repeat := orders > 1).any():
        gap = float(np.median((tenure - recency)[is_repeat] / (orders[is_repeat] - 1)))
    is_late, is_lapsed = (recency > max(gaps * gap, days) for gaps, days in (AT_RISK, LAPSED))
    return is_late, is_lapsed | ((orders == 0) & (window >= MIN_WINDOW))


def _stages(values: Values, window: int, is_late: Array, is_lapsed: Array) -> list[Stage]:
    """The first that fits is taken."""
    orders, tenures = values["orders"], [name for name in _TENURES if name in values]
    is_repeat, nobody = orders > 1, np.zeros(len(orders), bool)
    is_new = nobody
    if tenures and window >= MIN_WINDOW:
        is_new = (values[tenures[-1]] <= min(NEW_DAYS, window / 4)) & (orders > 0)
    only_returns = (orders == 0) & (values.get("returned_share", nobody) > 0)
    when, once = ("recency_days", "orders"), ("orders", "order_value", *tenures)
    return [
        Stage("returns only", only_returns, ("orders", "net_spend"), tuple(MEANINGS)),
        Stage("new", is_new, (*tenures[-1:], "orders"), ("recency_days", *tenures)),
        Stage("lapsed one-time buyers", is_lapsed & (orders == 1), when, once),
        Stage("lapsed repeat buyers", is_lapsed & is_repeat, when),
        Stage("lapsed", is_lapsed, when),
        Stage("one-time buyers", orders == 1, when[::-1], once),
        Stage("at risk", is_repeat & is_late, when),
        Stage("loyal", (orders >= LOYAL_ORDERS) & ~is_late, when[::-1]),
        Stage("repeat buyers", is_repeat, when[::-1]),
    ]


def figure_wording(trait: Trait) -> Wording | None:
    """Return the words for one of the figures that a roll-up makes."""
    name = trait.column.name
    if trait.column.legend.label or trait.way == "none":
        return None
    if name in _GRADED and trait.way != "some":
        return graded(trait, *_GRADED[name])
    if name in _PLAIN and trait.way != "mid":
        part = _PLAIN[name][trait.way != "low"]
        if trait.degree == "most":
            part = part.replace("more ", "most ").replace("less ", "least ").replace("er", "est")
        return Wording(part, "", part)
    return None
