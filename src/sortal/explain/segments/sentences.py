"""A segment's sentence: its portrait's traits, with figures from all rows."""

import re
from collections.abc import Mapping
from dataclasses import replace

from sortal.explain.formatting import in_units, listed, percent, span, top_box_label
from sortal.explain.labels import SHARE, as_share, unit_of
from sortal.explain.profile import Histogram
from sortal.explain.segments.lifecycle import CLAUSES
from sortal.explain.segments.portraits import Portrait
from sortal.explain.segments.themes import Theme
from sortal.explain.segments.traits import Trait
from sortal.explain.segments.wording import Wording

# A share of spend is striking at these multiples of the share of rows, and this far from it.
STRIKING_RATIOS, STRIKING_GAP = (0.5, 1.5), 0.08


def sentence(portrait: Portrait, histograms: Mapping[str, Histogram], segment: int) -> str:
    clauses = [
        _clause(trait, wording, histograms[trait.column.name], segment, portrait)
        for trait, wording in portrait.told
    ]
    if not clauses:
        return f"They are much like the {portrait.subject.noun} as a whole."
    verbs = list(dict.fromkeys(verb for verb, _ in clauses))
    groups = [f"{verb} {listed([text for own, text in clauses if own == verb])}" for verb in verbs]
    text = ", ".join(group.strip() for group in groups[:-1])
    text += f"{', and ' * bool(text)}{groups[-1].strip()}"
    # The first figure says what it is set against, and the others follow it.
    first, overall, rest = text.partition(" overall)")
    text = first + overall + rest.replace(" overall)", ")")
    text = re.sub(r"(\(typically [^()]*, against )", r"\1a median of ", text, count=1)
    first, of_them, rest = text.partition("% of them, against")
    text = first + of_them + rest.replace("% of them, against", "%, against")
    if answer := re.search("% answer “[^”]+”,", text):
        text = text[: answer.end()] + text[answer.end() :].replace(answer[0], "%,")
    return f"They {text}."


def gist(sentence: str) -> str:
    """Return a sentence without its bracketed figures, for where bars show them instead."""
    return re.sub(r" \([^()]*\bagainst [^()]*\)", "", sentence)


def _clause(
    trait: Trait, wording: Wording, histogram: Histogram, segment: int, portrait: Portrait
) -> tuple[str, str]:
    """Return a verb, which clauses may share, and the rest."""
    column = trait.column
    if portrait.subject.window and column.name in CLAUSES and not column.legend.label:
        if "ago" in CLAUSES[column.name]:
            histogram = replace(histogram, column=replace(column, unit="days"))
        own, usual = _typical(histogram, segment)
        text = CLAUSES[column.name].format(own)
        text = text.replace(" 1 orders", " 1 order").replace(" 0 orders", " no orders")
        return "typically", text if own == usual else f"{text} (against {usual} overall)"
    if trait.way in ("low", "mid", "high"):
        return wording.verb, f"{wording.predicate} ({_in_figures(histogram, segment)})"
    own = percent(_share_with(trait, histogram, segment))
    usual = percent(_share_with(trait, histogram.overall, 0))
    return wording.verb, f"{wording.predicate} ({own} of them, against {usual} overall)"


def _typical(histogram: Histogram, segment: int) -> tuple[str, str]:
    """Return the range of the segment's middle half, and the median of all rows."""
    column, (low, high) = histogram.column, histogram.quantiles(segment, 0.25, 0.75)
    least, median, most = histogram.overall.quantiles(0, 0, 0.5, 1)
    if unit_of(column := as_share(column, least, most)) == SHARE:
        return "–".join(dict.fromkeys(map(percent, (low, high)))), percent(median)
    return span(low, high, column), in_units(median, column)


def _in_figures(histogram: Histogram, segment: int) -> str:
    column, overall = histogram.column, histogram.overall
    if (scale := column.scale) and scale.is_rating:
        own, usual = (
            percent(each.counts[at, scale.top_box].sum() / (each.known(at) or 1))
            for each, at in ((histogram, segment), (overall, 0))
        )
        answer = top_box_label(scale)
        answer = f"“{answer}”" if answer[0].isalpha() else answer
        return f"{own} answer {answer}, against {usual} overall"
    (own, usual), [median] = _typical(histogram, segment), overall.quantiles(0, 0.5)
    if histogram.quantiles(segment, 0.25, 0.75) == [median, median]:
        # "Few orders (typically 1, against 1 overall)" would tell nothing.
        inside, everyone = histogram.share_at(segment, median), overall.share_at(0, median)
        return f"{usual} for {percent(inside)} of them, against {percent(everyone)} overall"
    if isinstance(column, Theme):
        own += " on average" if column.is_mean else f" over {len(column.members)} columns"
    return f"typically {own}, against {usual} overall"


def _share_with(trait: Trait, histogram: Histogram, segment: int) -> float:
    shares = histogram.shares(segment)
    if trait.way == "levels":
        return float(shares[trait.codes].sum())
    if trait.period:
        return float(shares @ trait.period.bins_in(histogram))
    none = histogram.share_at(segment, 0)
    return none if trait.way == "none" else float(shares[:-1].sum()) - none


def share_of_value(size: float, share: float, noun: str, value: str) -> str:
    """Return a sentence on its shares of the rows and of the value, if they are far apart."""
    is_even = STRIKING_RATIOS[0] * size < share < STRIKING_RATIOS[1] * size
    if is_even or abs(share - size) < STRIKING_GAP or not 0 <= share <= 1:
        return ""
    brings = "and bring" if share > size else "but bring only" if share else "but bring"
    return f"They are {percent(size)} of the {noun} {brings} {percent(share)} of the {value}."
