"""What people call the parts of a table of baskets."""

import re
from collections import Counter
from collections.abc import Sequence

from sortal.table.values.cells import BLANKS, YES
from sortal.table.values.name_hints import says
from sortal.table.values.names import spaced

NO_ITEMS = BLANKS | {"none", "nil", "empty", "(none)", "(empty)", "<none>", "no item"}
NO_ITEMS |= {"undefined", "missing", "not available"}
TICKS = YES | {"x", "✓", "✔", "✔️", "☑", "✅", "√", "•", "●", "*", "+", "checked", "bought"}
_ITEM = (
    "item|product|prod|article|sku|goods|grocery|groceries|purchase|dish|movie|book|course|page"
    "|artikel|produkt|ware|produit|producto|art[ií]culo|produto|prodotto|articolo|товар|商品"
)
_BASKET = (
    "basket|order|invoice|transaction|receipt|ticket|cart|bon|beleg|bestell(ung)?|rechnungs?"
    "|auftrags?|warenkorb|commande|facture|panier|pedido|factura|cesta|ordine|scontrino|bestelling"
    "|заказ|чек|订单"
)
_WITH_KEY = f"{_BASKET}|trans|txn|tx|t|bill|sales?|session|visit|check"  # alone, these are amounts
_KEY = "id|no|nr|num|number|nummer|numero|número|numéro|n|code|ref|key|号|编号"
_LABEL = "name|description|desc|title|bezeichnung|名称"
# In order of preference: a rule reads better with names than with codes.
_ITEM_NAMES = (
    rf"(line ?)?({_ITEM})(s|en)?( ?({_LABEL}|list|bought|purchased))?|(nom|nombre) .*({_ITEM})",
    "description|bezeichnung|désignation|descripción",
    rf"(line ?)?({_ITEM}|stock) ?({_KEY})s?|({_KEY}) (de |du |del )?({_ITEM})|upc|ean|asin|barcode",
)


def item_rank(name: str) -> int | None:
    """Say how good a name is for the column of items, from 0; None if it is no such name."""
    return next((rank for rank, pattern in enumerate(_ITEM_NAMES) if says(name, pattern)), None)


def names_a_basket(name: str) -> bool:
    keyed = rf"({_WITH_KEY}) ?({_KEY})|({_KEY}) ?(de |du |del )?({_BASKET})"
    return says(name, rf"(sales )?({_BASKET}|{keyed})")


def names_a_list(name: str) -> bool:
    return item_rank(name) is not None or names_a_basket(name.removesuffix("s"))


def numbered_columns(names: Sequence[str]) -> tuple[list[int], bool]:
    """Find columns such as `Item 1, Item 2`, and say whether they are named as items."""
    stems = [
        spaced(re.sub(r"\d+(st|nd|rd|th)?", " ", name)) if re.search(r"\d", name) else None
        for name in names
    ]
    counts = Counter(stem for stem in stems if stem is not None)
    named = [stem for stem, count in counts.items() if count > 1 and item_rank(stem) is not None]
    stem = min(named, key=lambda stem: item_rank(stem) or 0, default=None)
    stem = stem or max(counts, key=counts.__getitem__, default=None)
    positions = [at for at, own in enumerate(stems) if own is not None and own == stem]
    return (positions, bool(named)) if len(positions) > 1 else ([], False)
