"""A questionnaire's batteries, or its free text, form the groups; all else describes them."""

from sortal.jobs.common.dataset import Dataset
from sortal.table.schema.batteries import YES_OR_NO

BESIDE = "beside a questionnaire's items, used only when named in --use"


def led_by_batteries(dataset: Dataset) -> Dataset:
    used = dataset.roles.used
    batteries = {column.battery for column in used} - {""}
    if dataset.use or dataset.log or not batteries or any(own.is_embedded for own in used):
        return dataset
    leading = batteries - {YES_OR_NO} or batteries
    if not (others := [column.name for column in used if column.battery not in leading]):
        return dataset
    note = (
        f"This is a questionnaire: the {len(used) - len(others)} items of its "
        f"{'battery' if len(leading) == 1 else 'batteries'} form the groups, and the other columns "
        "describe them. --use chooses otherwise."
    )
    return dataset.leaving_out(dict.fromkeys(others, BESIDE)).with_notes([note])


def led_by_text(dataset: Dataset) -> Dataset:
    """Beside a comment, a lone score or label would only be cut into its own values."""
    used = dataset.roles.used
    texts = [own.column for own in dataset.roles.all if own.tells and own.column.kind == "text"]
    if dataset.use or not texts or len(used) > 1 or used[0].is_embedded:
        return dataset
    for column in texts:
        dataset = dataset.with_role(column, used=True)
    return dataset.leaving_out({used[0].name: "beside free text, used only when named in --use"})
