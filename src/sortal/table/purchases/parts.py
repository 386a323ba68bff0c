"""The names under which a log's columns play each part."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from sortal.table.values.cells import BLANKS
from sortal.table.values.columns import Column
from sortal.table.values.name_hints import means
from sortal.table.values.names import unaccented

NUMERIC_PARTS = ("quantity", "price", "amount")
_NUMBERED = " ?(id|no|nr|num|number|nummer|numero|ref|reference|code)"
_ORDERS = (
    "order|invoice|receipt|basket|bestell|bestellung|auftrags?|rechnungs?|beleg|commande|facture"
    "|pedido|factura|ordine|fattura"
)
_COUNTS = (
    "quantity|qty|qnty|units|pieces|pcs|menge|anzahl|stuckzahl|quantite|qte|cantidad|unidades"
    "|quantidade|qtde?|quantita|aantal|antal|ilosc|quant|stuck|stk"
)
_PRICES = "price|preis|prix|precio|preco|prezzo|prijs|pris|cena"
_SUMS = (
    "amount|amt|total|subtotal|revenue|sales|spend|value|turnover|gmv|betrag|umsatz|summe|gesamt"
    "|montant|importe|monto|valor|importo|totale|bedrag|totaal|belopp|kwota|summa"
    "|takings|monetary|erlos"
)
_CURRENCIES = "dollars?|euros?|pounds|usd|eur|gbp|chf|cad|aud|jpy|inr|brl|mxn|sek|nok|dkk|pln"
_NO_SALE = (
    r"(?!.*\b(items|weight|orders|count|points|lifetime|balance|limit|refund(ed)?|fees?|tips?"
    rf"|profit|margin|id|rep|rank|year|month|{_COUNTS})\b)"
)
_EXTRAS = r"tax(?!i)|\bvat|discount|\bship|freight|coupon|mwst|versand|rabatt|\btva|\biva"
_NO_EXTRA = f"{_NO_SALE}(?!.*({_EXTRAS}))"
_NO_SUM = r"(?!.*(total|\bline\b(?! item)|extended|\border\b(?! item)|gesamt))"
_NO_UNIT = r"(?!.*\b(unit|each|per)\b)"
# For each part, patterns for a column's name without its accents, the likeliest first.
PARTS = {
    "date": (
        "(?!.*(ship|deliver))(order|invoice|purchase|transaction|sale|paid|bestell|rechnung|kauf).*",
        "date|timestamp|datetime|day|time|created.*|datum|fecha|data",
        "(?!.*(birth|dob|sign|join|regist|ship|deliver|cancel|refund|geburt|naissance|nacim)).*",
    ),
    "order": (
        f"({_ORDERS})({_NUMBERED})?|(id|no?|nr|num|numero)( de| do)? ({_ORDERS})",
        f"(.* )?({_ORDERS}|transaction|trans|txn|ticket|bill|purchase|sale|booking){_NUMBERED}"
        "|transaction|txn|order name",
    ),
    "quantity": (
        rf"(?!.*({_PRICES}|stock|return|refund))(.* )?({_COUNTS})( .*)?",
        "((number|num|no|nb|nr|n|count|total)( of)? ?)?(items|articles|products|tickets)"
        "( (sold|bought|ordered|purchased))?|(item|items|product|unit|piece) ?count|count",
    ),
    "price": (
        f"(unit|item) ?price|({_PRICES})( each| per .*| unit.*)?|(einzel|stuck)preis"
        "|unit amount|(amount|value) per (unit|item)|valor unitario|unit rate|pu( ht| ttc)?",
        f"{_NO_EXTRA}{_NO_SUM}(.* )?({_PRICES})( .*)?",
    ),
    "amount": (
        f"{_NO_EXTRA}{_NO_UNIT}((net|line|total|order|grand) )*({_SUMS})( .*)?",
        f"{_NO_EXTRA}.*(amount|total|revenue|price|spent|paid|betrag|umsatz|gesamt).*"
        "|purchase|bill|payment",
        f"{_NO_EXTRA}(.* )?({_SUMS}|{_CURRENCIES}|(bestell|waren|netto|brutto)?wert)( .*)?",
        f"{_NO_SALE}(.* )?({_SUMS}) (incl?|including|excl?|excluding|with|without|after|before) .*",
        "(total )?(cost|charge|charges|fare|money|gross|net|donation)",
    ),
}
# What an order's number may be called, if the lines bear it out.
MAYBE_ORDER = "name|id|num(ber)?|no|nr|ref|reference|(document|doc|cart|checkout)( (id|no|number))?"
ORDER_TOTAL = (
    rf"(?!.*(\bline|item|product))(.* )?({_ORDERS}|grand|cart|bill)( .*)?|(bestell|rechnungs)\w+"
)
REFUNDED = "((order|total) )?(refund(ed)? (amount|total|value)|(amount|total) refunded|refunded)"
CURRENCY = "((order|payment|transaction) )?(currency|ccy|wahrung|devise|moneda|valuta)( code)?"
LINE_MONEY = rf"(?!total ({_PRICES})$).*(\bline|item|product|unit|{_PRICES}).*"
UNIT_MONEY = rf"{_NO_SUM}.*({_PRICES}|\b(unit|each|per|cost)\b).*"
UNIT_VALUE = "(.* )?(each|unit cost|cost per unit|list price|msrp|rrp)"
PRODUCT = (
    "(line ?item |line )?(product|item|article|artikel|produkt|produit|producto|event|sku|stock"
    "|description)( ?(id|no|nr|number|code|name|title))?|line ?item( name)?"
)


def is_named(column: Column, pattern: str) -> bool:
    return means(unaccented(column.name), pattern)


def plain(column: Column) -> Column:
    """Drop what was learnt from the lines.

    A quantity of -1 is a return, not a sentinel; a price may well be constant; and a trait's levels
    may be the customers' own names, which must not reach the model.
    """
    if column.kind == "constant":
        return Column(
            column.name, "date" if column.unit else "number", column.unit, writing=column.writing
        )
    bare = Column(column.name, column.kind, column.unit, epoch=column.epoch, writing=column.writing)
    return replace(bare, stand_ins=column.stand_ins) if column.kind == "date" else bare


def as_trait(column: Column) -> Column:
    """Keep just the levels that would pass for blanks, such as the region NA."""
    lookalikes = (level for level in column.levels if level.label.lower() in BLANKS)
    return replace(plain(column), levels=tuple(lookalikes))


def can_be(part: str, column: Column) -> bool:
    if part == "order":
        return column.kind not in ("date", "constant")
    return column.unit == "date" if part == "date" else plain(column).kind == "number"


def candidates(part: str, columns: Iterable[Column]) -> list[Column]:
    """Return the columns that are named for a part, the likeliest first."""
    able = [column for column in columns if can_be(part, column)]
    found = [column for pattern in PARTS[part] for column in able if is_named(column, pattern)]
    if part == "amount":
        found += [column for column in able if _is_in_a_currency(column)]
    return list(dict.fromkeys(found))


def _is_in_a_currency(column: Column) -> bool:
    has_sign = any(unicodedata.category(sign) == "Sc" for sign in column.unit)
    has_code = re.fullmatch(_CURRENCIES, column.unit.strip().lower()) is not None
    return (has_sign or has_code) and is_named(column, f"{_NO_EXTRA}(?!.*(income|salary)).*")
