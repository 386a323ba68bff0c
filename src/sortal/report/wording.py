"""Sentences that the report and the terminal share."""

from typing import Any

from sortal.explain.figures import counted, listed

Summary = dict[str, Any]
VERDICTS = {
    "natural": "Separate groups exist: the rows fall into {segments}.",
    "stable": "The rows cut into {segments}, and the same cuts come back on resampling.",
    "arbitrary": "These {segments} are one way to cut the rows; another sample would differ.",
}
ADVICE = {
    "natural": "There are real gaps between them, so it is fair to treat them as different kinds.",
    "stable": "They are dependable slices. Rows near a border are much like those just across it.",
    "arbitrary": "They are still handy for splitting up work, but do not read them as real kinds.",
}


def verdict_sentence(summary: Summary) -> str:
    if summary["k"] == 1:
        return "All rows are in one segment."
    return VERDICTS[summary["verdict"]].format(segments=counted(summary["k"], "segment"))


def set_aside(summary: Summary) -> str:
    if not (names := summary.get("outcomes")):
        return ""
    what, they = ("an outcome", "It") if len(names) == 1 else ("outcomes", "They")
    shown = names if len(names) <= 8 else [*names[:7], f"{len(names) - 7} more"]
    return f"Set aside as {what}: {listed(shown)}. {they} played no part in forming the segments."
