"""How a log says that a line was no sale."""

import re
from dataclasses import replace

from sortal.table.purchases.parts import is_named, plain
from sortal.table.values.columns import Column

# These are found anywhere in a status. They have no accents, since SQLite cannot lower those.
VOID_PHRASES = (
    *("cancel", "refund", "returned", "void", "fail", "declined", "rejected", "reversed"),
    *("chargeback", "charged back", "abandoned", "annul", "anulad", "anulow", "storn", "erstatt"),
    *("retourn", "retourniert", "fehlgeschlagen", "rembours", "reembols", "devuelt", "devolvid"),
    *("rechazad", "rimbors", "terugbetaald", "取消", "退款", "キャンセル"),
    *("тмен", "озврат", "취소"),  # without a first letter, which may be a capital
)
_IN_PART = ("partial", "partly", "partiel", "parcial", "parzial", "teilweise", "refundable")
_VOID = "|".join(VOID_PHRASES)
_DENIED = re.compile(
    rf"\b(not|no|non|never|nicht|un)[ _-]?({_VOID})"
    r"|(cancel|cancell?ation|refund|return)[ _-](request[ _-])?(denied|rejected|declined|failed)"
    r"|(refund|return)[ _-]cancel"
)
_OF_ORDERS = (
    r"(?!.*\b(customer|account|member(ship)?|subscription|e ?mail|sms|newsletter|review|coupon"
    r"|survey|previous|prior|last)\b).*"
)
_STATUS = r"(.* )?(\w*status|state|statut|estado|stato|situacao|etat|状态)( .*)?"
# Beside one of these, a void label shows a status under any name.
_DONE = "completed?|delivered|shipped|fulfilled|paid|settled|success(ful)?|succeeded|done|ok"
_VOIDED = "cancell?ed|void|voided|refunded|storniert|storno|annulee?|anulad[oa]"
_FLAG = f"((is|was|order) ?)*({_VOIDED})( (flag|at|on|date))?"
_TYPE = "((transaction|txn|line|order|document|record|entry|event) ?)?(type|kind)"
_SALE = "(sale|purchase|order|charge|payment|invoice)s?"
_REFUND = "(refund|return|credit note|credit memo|chargeback)s?"


def _labels(column: Column) -> list[str]:
    return [level.label.lower() for level in column.levels]


def _is_void(status: str) -> bool:
    is_live = _DENIED.search(status) or any(phrase in status for phrase in _IN_PART)
    return not is_live and any(phrase in status for phrase in VOID_PHRASES)


def is_status(column: Column) -> bool:
    labels = _labels(column)
    is_shown = is_named(column, _STATUS) or any(re.fullmatch(_DONE, label) for label in labels)
    return is_shown and is_named(column, _OF_ORDERS) and any(map(_is_void, labels))


def live_phrases(status: Column) -> tuple[str, ...]:
    """Return what keeps a status such as "not cancelled" from being void."""
    denials = (found[0] for label in _labels(status) if (found := _DENIED.search(label)))
    return (*_IN_PART, *sorted(set(denials)))


def void_mark(column: Column) -> Column | None:
    """Return a flag, a date of cancellation or a status as a mark; see `RollUp`."""
    if is_status(column):
        return _with_levels(column, [_is_void(label) for label in _labels(column)])
    if not is_named(column, _FLAG):
        return None
    if column.unit == "date":
        return plain(column)
    return None if column.yes is None else column


def refund_mark(column: Column) -> Column | None:
    """Return a column that tells sales from refunds as a mark. A return ticket is no refund."""
    labels = _labels(column)
    refunds = [re.fullmatch(_REFUND, label) is not None for label in labels]
    has_both = any(refunds) and any(re.fullmatch(_SALE, label) for label in labels)
    return _with_levels(column, refunds) if has_both and is_named(column, _TYPE) else None


def _with_levels(column: Column, wanted: list[bool]) -> Column:
    pairs = zip(column.levels, wanted, strict=True)
    return replace(column, levels=tuple(level for level, is_wanted in pairs if is_wanted))
