"""What a name asserts of its segment, in a form that a later fit can check."""

from sortal.explain.segments.naming import Remark
from sortal.explain.segments.themes import Theme

# Whatever is true of a segment makes these true of it too.
_IMPLIED = {
    "none": ["low"],
    "some": ["high"],
    "champions": ["loyal", "repeat buyers"],
    "new big spenders": ["new"],
    "loyal": ["repeat buyers"],
    "lapsed one-time buyers": ["lapsed", "one-time buyers"],
    "lapsed repeat buyers": ["lapsed"],
}


def claims_of(remark: Remark, with_implied: bool = False) -> list[str]:
    """Degrees short of a superlative are left out, so that a name outlasts small changes."""
    subject, word, trait = "stage", remark.wording.part, remark.trait
    if trait:
        subject = trait.column.label if isinstance(trait.column, Theme) else trait.column.name
        word = word if trait.way in ("levels", "period") else trait.way
    words = [word, *_IMPLIED.get(word, []) * with_implied]
    words += [f"most {word}"] * bool(trait and trait.degree == "most")
    return [f"{subject}: {own}" for own in words]
