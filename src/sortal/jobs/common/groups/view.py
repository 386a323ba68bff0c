"""The terminal view and the sentences that all reports on groups share."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self, TypeVar, cast

from sortal.explain.formatting import counted_rows, in_runs, percent
from sortal.explain.segments.sentences import share_of_value
from sortal.jobs.common.groups import charts
from sortal.jobs.common.groups.shares import ShareBar, share_bars
from sortal.jobs.common.groups.summary import GroupBrief, GroupEntry, GroupsSummary
from sortal.report import wording
from sortal.report.terminal import MAX_SEGMENTS
from sortal.report.view import View

GroupsT = TypeVar("GroupsT", bound=GroupsSummary[Any], covariant=True)
ADVICE = {
    "natural": "There are real gaps between them, so it is fair to treat them as different kinds.",
    "stable": "They are dependable slices. Rows near a border are much like those just across it.",
    "arbitrary": "They are still handy for splitting up work, but do not read them as real kinds.",
}
PART_NAMES = {
    "outcome": "Outcomes",
    "value": "Value",
    "used": "Used to form the segments",
    "described": "Only described",
}
PROFILE_KEY = (
    "Numbers are means, and levels are shares of the segment. ▲ and ▼ mark what is higher or lower "
    "than elsewhere, beyond chance and allowing for the number of tests. Columns that formed the "
    "segments are bound to differ."
)
RULES_KEY = (
    "Precision is the share of the rows meeting a rule that are in the segment; recall is the "
    "share of the segment that meets it. Both are counted on all rows."
)


def heading(segment: GroupBrief | GroupEntry[Any], noun: str) -> str:
    stop = "." if str(segment["id"]).isdecimal() else " –"
    before = f"; was {percent(segment['share_before'])}" if "share_before" in segment else ""
    size = f"{counted_rows(segment['size'], noun)} ({percent(segment['share'])}{before})"
    return f"{segment['id']}{stop} {segment['name']}: {size}"


class GroupsView(View[GroupsT]):
    noun: ClassVar[str]  # what the groups are called
    unplaced: ClassVar[str]  # what is said of rows that are in none
    charts, part_names, profile_key, rules_key = charts, PART_NAMES, PROFILE_KEY, RULES_KEY

    @classmethod
    def worded(cls, facts: Mapping[str, Any]) -> Self:
        """Return the view of a summary that has the facts, and the verdict in words."""
        bare = cls(cast(GroupsT, facts))
        return cls(
            cast(GroupsT, {**facts, "verdict_words": bare.verdict(), "advice": bare.advice()})
        )

    @abstractmethod
    def verdict_of_several(self, is_partly_natural: bool) -> str: ...

    def for_template(self) -> Mapping[str, object]:
        return {**self.summary, "segments": charts.coloured(self.summary["segments"])}

    def lines(self) -> Iterator[str]:
        summary = self.summary
        yield wording.size(summary)
        yield from (f"{own['headline']}. {own['detail']}" for own in summary["findings"][:1])
        verdict, stability = summary["verdict"], summary["stability"]
        yield f"Verdict: {verdict} (stability {stability:.2f}). {self.verdict()}"
        yield from filter(None, (wording.log(summary), self.changes(), self.boundaries()))
        yield from filter(None, (self.set_aside(), self.noise(), self.truth()))
        for segment in summary["segments"][:MAX_SEGMENTS]:
            yield from ("", heading(segment, summary["noun"]))
            yield from (f"   {line}" for line in self._lines_on(segment))
        if summary["k"] > MAX_SEGMENTS:
            yield f"The report has {summary['k'] - MAX_SEGMENTS} more segments."

    def _lines_on(self, segment: GroupEntry[Any]) -> Iterator[str]:
        yield segment["sentence"]
        if rows := segment.get("central_rows"):
            yield f"Most typical: rows {', '.join(map(str, rows))}."
        for outcome in segment["outcomes"][:3]:
            yield "{label}: {rate} ({low} to {high}), against {overall} overall.".format(
                label=outcome["label"], **outcome["shown"]
            )
        if "value_share" in segment:
            overall, share = self.summary["overall_value"], segment["value_share"]
            each, label = segment["value"]["shown"]["each"], overall["label"]
            if share_of_value(segment["share"], share, self.summary["noun"], label):
                yield "{label}: {shown}, against {shown_overall} overall.".format(
                    **segment["results"][0]
                )
            else:  # which the sentence has not told
                yield f"{percent(share)} of {label}, at {each} each."

    def verdict(self) -> str:
        if self.summary["k"] == 1:
            return "All rows are in one segment."
        return self.verdict_of_several(
            self.summary["verdict"] == "natural" and bool(self.boundaries())
        )

    def advice(self) -> str:
        if self.summary["k"] == 1:
            return "There is nothing to compare."
        return self.boundaries() or ADVICE[self.summary["verdict"]]

    def shares(self) -> list[ShareBar]:
        return share_bars(self.summary)

    def changes(self) -> str:
        """Say what has changed since an earlier model, where there is one."""
        return ""

    def boundaries(self) -> str:
        """Say which boundaries are natural, where only some are."""
        groups = self.summary["natural_groups"]
        if len(groups) in (1, self.summary["k"]):
            return ""
        cuts = [in_runs(group) for group in groups if len(group) > 1][:6]
        between = "; or between ".join(cuts)
        return f"Only some boundaries are natural: there is no gap between {self.noun} {between}."

    def set_aside(self) -> str:
        if not (names := self.summary["outcomes"]):
            return ""
        what, they = ("an outcome", "It") if len(names) == 1 else ("outcomes", "They")
        shown = wording.some_of(names, 8)
        return f"Set aside as {what}: {shown}. {they} played no part in forming the segments."

    def noise(self) -> str:
        if not (rows := self.summary["n_noise"]):
            return ""
        return f"{rows:,} of the rows ({percent(rows / self.summary['n_rows'])}) {self.unplaced}."

    def truth(self) -> str:
        if "truth" not in self.summary:
            return ""
        scores = self.summary["truth"]
        return wording.sentences(
            "Against {column}: purity {purity:.2f}, inverse purity {inverse_purity:.2f}, "
            "F-score {f_score:.2f}, agreement under the best matching {matched_agreement:.2f}, "
            "adjusted Rand index {adjusted_rand:.2f}.".format(**scores),
            scores["purity_from_tiny_groups"]
            and "Purity is high only because the groups are tiny.",
        )
