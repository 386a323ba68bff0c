"""What a reader should learn first: who is worth most, who does what, and what parts them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sortal.explain.formatting import counted_rows, figure, percent
from sortal.explain.labels import is_statement
from sortal.explain.segments.naming import capitalised
from sortal.explain.segments.profile_table import in_sentence
from sortal.jobs.common.groups.summary import GroupEntry, GroupFacts
from sortal.summaries.profiles import Finding, OverallValue, ProfileRow
from sortal.table.values.name_hints import says

MAX_FINDINGS = 4
MAX_OUTCOMES = 2
NOTABLE_RATIO = 1.2  # of a segment's share of the value to its share of the rows, either way
_BROUGHT = r"(.* )?(spend|spending|revenue|sales|turnover|profit|margin|value|arpu|mrr|arr)"


def findings(facts: GroupFacts[Any], noun: str) -> list[Finding]:
    """Return the findings, the headline first. Those that find nothing come last."""
    writer = _Writer(facts["segments"], noun)
    if facts["k"] == 1:
        return [writer.undivided()]
    rows = facts["profile"]
    value = list(writer.on_value(facts["overall_value"])) if "overall_value" in facts else []
    followed = {
        (outcome["column"], outcome["level"])
        for segment in facts["segments"]
        for outcome in segment["outcomes"]
        if outcome["column"] != facts["value"]
    }
    strongest = {  # for each column, as the last to be put in
        row["column"]: row
        for row in sorted(rows, key=writer.spread)
        if (row["column"], row["level"]) in followed
    }
    outcomes = [writer.on_outcome(row) for row in reversed(strongest.values())][:MAX_OUTCOMES]
    used = [row for row in rows if row["part"] == "used" and _is_marked(row)]
    if value:  # which has been told
        used = [row for row in used if row["column"] != facts["value"]]
    # The two levels of one column tie, and the rarer says more.
    used.sort(key=lambda row: (row["overall"]["mean"] or 0) * bool(row["level"]))
    contrast = [writer.on_contrast(max(used, key=writer.spread))] if used else []
    found = [*value[:1], *outcomes, *value[1:], *contrast, writer.on_size()]
    return sorted(found, key=lambda own: own["segment"] is None)[:MAX_FINDINGS]


def _is_marked(row: ProfileRow) -> bool:
    return any(cell["differs"] for cell in row["cells"])


def _quoted(segment: GroupEntry[Any]) -> str:
    name = segment["name"]
    return f"segment {segment['id']} ({name})" if "“" in name else f"“{name}”"


def _column_label(row: ProfileRow) -> str:
    return row["label"].removesuffix(f": {row['level']}")


@dataclass(frozen=True)
class _Writer:
    segments: list[GroupEntry[Any]]
    noun: str

    def spread(self, row: ProfileRow) -> float:
        pairs = zip(self.segments, row["cells"], strict=False)
        return round(sum(segment["share"] * cell["effect"] ** 2 for segment, cell in pairs), 6)

    def on_value(self, overall: OverallValue) -> Iterator[Finding]:
        """Yield the segment with most beyond its fair share of the value, and that with least."""
        valued = [own for own in self.segments if "value_share" in own and overall["total"] > 0]
        if not valued:
            return
        ranked = sorted(valued, key=lambda own: own["share"] - own["value_share"])
        top, bottom, label = ranked[0], ranked[-1], overall["label"]
        if top["value_share"] < NOTABLE_RATIO * top["share"]:
            yield {
                "kind": "value",
                "segment": None,
                "headline": f"No segment stands out in {label}",
                "detail": f"The average is {overall['shown']['each']}.",
            }
            return
        verb = "bring" if says(label, _BROUGHT) else "account for"
        for own, only in ((top, ""), (bottom, "only ")):
            if only and own["value_share"] * NOTABLE_RATIO > own["share"]:
                break
            times = own["value"]["each"] / overall["each"]
            against = f"{figure(times, 2)} times the" if times >= 1.5 else "against an"
            share = percent(abs(own["value_share"]))
            does = f"take {share} off" if own["value_share"] < 0 else f"{verb} {only}{share} of"
            yield {
                "kind": "value",
                "segment": own["id"],
                "headline": f"{percent(own['share'])} of {self.noun} {does} {label}",
                "detail": f"{capitalised(_quoted(own))}: {counted_rows(own['size'], self.noun)} at "
                f"{own['value']['shown']['each']} each, {against} average of "
                f"{overall['shown']['each']}.",
            }

    def on_outcome(self, row: ProfileRow) -> Finding:
        label, overall = row["label"], row["overall"]
        known = [at for at, cell in enumerate(row["cells"]) if cell["mean"] is not None]
        ranked = sorted(known, key=lambda at: -(row["cells"][at]["mean"] or 0))
        higher = [at for at in ranked if row["cells"][at]["differs"] == "higher"]
        lower = [at for at in reversed(ranked) if row["cells"][at]["differs"] == "lower"]
        if not higher and not lower:
            return {
                "kind": "outcome",
                "segment": None,
                "headline": f"The segments do not differ clearly in {in_sentence(label)}",
                "detail": f"It is {overall['shown']['mean']} overall.",
            }
        at = (higher or lower)[0]
        own, cell = self.segments[at], row["cells"][at]
        name, shown = _column_label(row), cell["shown"]["mean"]
        if row["level"] is None:
            what = f"{name} averages {shown} in"
        else:
            what = (
                f"{name}: {shown} in"
                if name == label and len(name) > 2
                else f"{name} is “{row['level']}” for {shown} of"
            )
        detail = f"They are {percent(own['share'])} of {self.noun}"
        if row["level"] is not None and overall["total"]:
            detail += f" and {percent((cell['total'] or 0) / overall['total'])} of all such cases"
        detail += "."
        if higher and lower:
            least = row["cells"][lower[0]]["shown"]["mean"]
            detail += f" In {_quoted(self.segments[lower[0]])} it is {least}."
        return {
            "kind": "outcome",
            "segment": own["id"],
            "headline": f"{what} one segment, against {overall['shown']['mean']} overall",
            "detail": f"That is {_quoted(own)}. {detail}",
        }

    def on_contrast(self, row: ProfileRow) -> Finding:
        known = [at for at, cell in enumerate(row["cells"]) if cell["mean"] is not None]
        ranked = sorted(known, key=lambda at: row["cells"][at]["mean"] or 0)
        low, high = (
            f"{row['cells'][at]['shown']['mean']} in {_quoted(self.segments[at])}"
            for at in (ranked[0], ranked[-1])
        )
        name = _column_label(row)
        where = (
            f"on “{in_sentence(name)}”"
            if (name == row["label"] and row["level"]) or is_statement(name)
            else f"in {in_sentence(name)}"
        )
        what = "The average" if row["level"] is None else f"The share with “{row['level']}”"
        return {
            "kind": "contrast",
            "segment": self.segments[ranked[-1]]["id"],
            "headline": f"The {len(self.segments)} segments differ most {where}",
            "detail": f"{what} runs from {low} to {high}.",
        }

    def on_size(self) -> Finding:
        ranked = sorted(self.segments, key=lambda own: -own["size"])
        largest, smallest = ranked[0], ranked[-1]
        return {
            "kind": "size",
            "segment": largest["id"],
            "headline": f"The largest segment holds {percent(largest['share'])} of {self.noun}",
            "detail": f"That is {_quoted(largest)}. The smallest, {_quoted(smallest)}, "
            f"holds {percent(smallest['share'])}.",
        }

    def undivided(self) -> Finding:
        [only] = self.segments
        return {
            "kind": "size",
            "segment": only["id"],
            "headline": f"The {self.noun} do not divide into segments",
            "detail": f"One segment holds {counted_rows(only['size'], self.noun)}.",
        }
