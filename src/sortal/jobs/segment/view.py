"""How the summary of `segment` is shown."""

from collections.abc import Iterator

from sortal.discover.validation.stability import STABLE
from sortal.explain.formatting import counted, listed, percent
from sortal.jobs.common.groups.summary import GroupEntry
from sortal.jobs.common.groups.view import GroupsView
from sortal.jobs.segment import charts as search_charts
from sortal.jobs.segment.following.view import MovesView
from sortal.jobs.segment.summary import SegmentSummary
from sortal.report.wording import sentences

VERDICTS = {
    "natural": "Separate groups exist: the {noun} fall into {segments}.",
    "stable": "The {noun} can be cut into {segments}, and the cuts come back on resampling.",
    "arbitrary": "These {segments} are one way to cut the {noun}; another sample would differ.",
}
METHOD_NAMES = {
    "mixture": "mixture",
    "shapes": "shapes in the neighbour graph",
    "kmeans": "k-means",
}


class SegmentView(GroupsView[SegmentSummary]):
    template = "jobs/segment/report.html"
    noun, unplaced = "segments", "are noise, in no segment"
    search_charts, method_names = search_charts, METHOD_NAMES

    def verdict_of_several(self, is_partly_natural: bool) -> str:
        summary = self.summary
        if is_partly_natural:
            groups = len(summary["natural_groups"])
            unsteady = summary["stability"] < STABLE and " Another sample would move the cuts."
            return f"{groups} separate groups, cut into {summary['k']} segments.{unsteady or ''}"
        segments = counted(summary["k"], "segment")
        return VERDICTS[summary["verdict"]].format(segments=segments, noun=summary["noun"])

    def lines(self) -> Iterator[str]:
        yield from super().lines()
        if "moves" in self.summary:
            yield from ("", *self.moved().lines())
        if others := self.summary.get("runners_up"):
            said = (
                f"{other['id']} ({other['k']} segments, {other['verdict']})" for other in others
            )
            yield from ("", f"Other answers, for --solution: {', '.join(said)}.")

    def moved(self) -> MovesView:
        return MovesView(self.summary["moves"], self.summary["segments"], self.summary["noun"])

    def noise(self) -> str:
        return sentences(
            super().noise(),
            self.summary.get("uneven_density")
            and "The density is too uneven for one radius to suit all rows, which defeats DBSCAN: "
            "try the method hdbscan.",
        )

    def changes(self) -> str:
        if (vanished := self.summary.get("vanished")) is None:
            return ""
        segments = self.summary["segments"]
        said = [
            _change_of(segment, [own for own in segments if own.get("split_from") == segment["id"]])
            for segment in segments
            if segment["change"] and "split_from" not in segment
        ]
        said += [f"{segment['id']} ({segment['name']}) vanished" for segment in vanished]
        return (
            f"Since the earlier model: {'; '.join(said[:20])}."
            if said
            else "The segments are as they were in the earlier model."
        )


def _change_of(segment: GroupEntry[int], parts: list[GroupEntry[int]]) -> str:
    """`parts` have split from it, so only with them can its share be set against the old one."""
    id, words = segment["id"], segment["change"]
    if "new" in words:
        where = segment.get("placed_before_in")
        return f"{id} is new" + (f" (the earlier model would put it in {where})" if where else "")
    said = [word for word in words if word in ("grew", "shrank", "moved")]
    if parts:
        ids = listed([str(own["id"]) for own in (segment, *parts)])
        now = sum(own["share"] for own in (segment, *parts))
        shares = f"from {percent(segment['share_before'])} to {percent(now)}"
        said = [f"split into {ids}" + (f", which together {said[0]} {shares}" if said else "")]
    renamed = [f"no longer fits “{segment['name_before']}”"] if "renamed" in words else []
    return f"{id} {listed(renamed + said)}"
