"""How the summary of `learn` is shown."""

from collections.abc import Iterator
from typing import cast

from sortal.explain.formatting import counted, figure, listed, percent
from sortal.jobs.learn.summary import LearnSummary
from sortal.report import wording
from sortal.report.view import View
from sortal.summaries.predictors import ClassFigures, NumberFigures


class LearnView(View[LearnSummary]):
    template = "jobs/learn/report.html"

    def lines(self) -> Iterator[str]:
        yield wording.size(self.summary)
        yield " ".join(self.lead())
        yield from (self.how_learnt(), self.more_labels())
        names = [column["name"] for column in self.summary["importance"][:4]]
        yield f"It leans most on {listed(names)}."

    def lead(self) -> tuple[str, str]:
        """Return a headline, and what qualifies it."""
        summary = self.summary
        target, figures = summary["target"], summary["figures"]
        if not figures:
            why = summary["why_untested"] or ""
            return f"How well {target} is predicted is not known yet.", why
        if summary["task"] == "number":
            return _number_lead(target, cast(NumberFigures, figures))
        return _class_lead(target, cast(ClassFigures, figures))

    def tiles(self) -> list[tuple[str, str]]:
        """Return the main figures, each with what it counts."""
        summary = self.summary
        labels = (f"{summary['n_labelled']:,}", "labelled rows")
        if not summary["figures"]:
            return [labels]
        if summary["task"] == "number":
            errors = cast(NumberFigures, summary["figures"])
            return [
                (figure(errors["error"]), "average error"),
                (figure(errors["baseline"]), "by guessing the middle"),
                (percent(max(errors["r_squared"], 0)), "of the variance explained"),
                labels,
            ]
        rates = cast(ClassFigures, summary["figures"])
        auc = rates.get("auc")
        return [
            (percent(rates["accuracy"]), "right"),
            (percent(rates["baseline"]), "by guessing the commonest"),
            *([(f"{auc:.2f}", "AUC, where 0.5 is chance")] if auc else []),
            labels,
        ]

    def how_learnt(self) -> str:
        summary = self.summary
        labels, model = counted(summary["n_labelled"], "label"), summary["model"]
        if kinds := summary["averaged"]:
            model = f"the average of {listed(kinds)}"
        elif summary["used_unlabelled_rows"]:
            labels += " spread to the unlabelled rows"
        return wording.sentences(
            f"{summary['target']} was taken for a {summary['task']} ({summary['task_reason']}).",
            f"The model is {model}, from {labels}.",
            summary["tested_on"] and self._how_tested(),
        )

    def _how_tested(self) -> str:
        summary = self.summary
        time, group = summary["split"]["time"], summary["split"]["group"]
        rows = counted(
            summary["n_tested"], "audit row" if summary["tested_on"] == "audit" else "row"
        )
        others = wording.sentences(
            f"rows with an earlier {time}"
            if time
            else "rows"
            if group
            else "other rows, split at random",
            time and group and "and",
            group and f"{'another' if time else 'of another'} {group}",
        )
        return f"The figures are from {rows}, each predicted from {others}."

    def more_labels(self) -> str:
        if (figures := self.summary["figures"]) and figures.get("accuracy") == 1:
            return "No tested row was wrong, so more labels would mostly make that surer."
        if not (curve := self.summary["learning_curve"]):
            return "With so few labels, more will very likely help."
        return (
            "More labels would help: the error is still falling."
            if curve["more_would_help"]
            else "More labels would help little: the error has levelled off."
        )


def _number_lead(target: str, figures: NumberFigures) -> tuple[str, str]:
    error, low, high = map(figure, (figures["error"], figures["low"], figures["high"]))
    return (
        f"Predictions of {target} are off by {error} on average ({low} to {high}).",
        f"Always guessing the middle is off by {figure(figures['baseline'])}.",
    )


def _class_lead(target: str, figures: ClassFigures) -> tuple[str, str]:
    right, low, high = map(percent, (figures["accuracy"], figures["low"], figures["high"]))
    accuracy = f"Predictions of {target} are right for {right} of rows ({low} to {high})."
    guessing = f"Always guessing the commonest gets {percent(figures['baseline'])}."
    if not figures.get("is_rare"):
        return accuracy, guessing
    rare, lift = f"{target} “{figures['rare_class']}”", figures["top_decile_lift"]
    headline = (
        f"The model flags no row as {rare}."
        if figures["precision"] is None
        else f"The model finds {percent(figures['recall'])} of the rows with {rare}, and "
        f"{percent(figures['precision'])} of those it flags are right."
    )
    ranking = f"In the tenth that it ranks highest, {rare} is {lift:.1f} times as common."
    return headline, wording.sentences(ranking, accuracy, guessing)
