"""Sentences that the report and the terminal share."""

from typing import Any

from sortal.explain.figures import counted, listed

Summary = dict[str, Any]
VERDICTS = {
    "natural": "Separate groups exist: the rows fall into {segments}.",
    "stable": "The rows cut into {segments}, and the same cuts come back on resampling.",
    "arbitrary": "These {segments} are one way to cut the rows; another sample would be cut otherwise.",
}
ADVICE = {
    "natural": "There are real gaps between them, so it is fair to treat them as different kinds.",
    "stable": "Use them as dependable slices. Rows near a border are much like those just across it.",
    "arbitrary": "They are still handy for splitting up work, but do not read them as kinds that exist.",
}


def verdict_sentence(summary: Summary) -> str:
    if summary["k"] == 1:
        return "All rows are in one segment."
    return VERDICTS[summary["verdict"]].format(segments=counted(summary["k"], "segment"))


def set_aside(summary: Summary) -> str:
    if not (names := summary.get("outcomes")):
        return ""
    what = "an outcome: it" if len(names) == 1 else "outcomes: they"
    return f"{listed(names[:8])} set aside as {what} played no part in forming the segments."
