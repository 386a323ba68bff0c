"""What a column's name says about how to read its cells."""

import re

from sortal.table.values.name_hints import names_a_code
from sortal.table.values.names import spaced

_PRICES = "price|fee|cost|fare|rent|msrp|rrp|mrp|tariff|premium|preis|prix|precio|prezzo|prijs"
_MONEY = (
    f"{_PRICES}|amount|amt|value|worth|spend|spent|revenue|sales|turnover|income|salary|wage|pay"
    "|balance|budget|profit|gross|assets|capital|\\w+ cap|valuation|funding|debt|gdp|total"
    "|limit|bal"
    "|betrag|umsatz|gehalt|montant|salaire|importe|monto|valor|importo|bedrag|omzet"
)
_LENGTHS_OF_TIME = (
    "duration|length|elapsed|runtime|aht|pace|lap|wait|delay|latency|hours|hrs|minutes|mins"
    "|seconds|secs|dauer|durée|duree|duración|duracion|duração|durata|duur"
    "|time (spent|on|in|to|taken|per)"
    "|(talk|hold|handle|handling|waiting|response|resolution|watch|run|running|moving|total|avg"
    "|average|chip|net|dwell|travel|idle|screen|play) time"
)
_MEASURES = (
    "count|quantity|qty|population|views|followers|subscribers|downloads|installs|likes|bytes"
    "|volume|area|weight|height|distance|mileage|rate|ratio|share|percent|score|rating|avg|average"
    "|mean|temperature|number of"
)
_BIRTHS = r"birth\w*|born|dob|bday|geb|geburt\w*|geboren|geboorte\w*|naissance|nac?s?[ci]+[mt]\w+"
_DEADLINES = r"due|expir\w*|maturity|matures|renewal|until|deadline|next|fällig\w*|échéance|venc\w+"
_DATES = r"\w*dat(e|um)(time)?|dt|fecha|dob|birthday|timestamp|\w+ed (at|on)$"
_EVENTS = "created|updated|modified|joined|registered|hired|born|sign ?up|expiry|expires|due"
_TURNS = (
    r"^(last|first|next|latest|letzte\w?|erste\w?|derni\w+|[uú]ltim[oa]|laatste) \w+"
    f"|(start|end|since|seit|depuis|desde|{_DEADLINES})$|^(opened|closed|ordered|visited)$"
)
_NOT_DATES = r"(to|up|candi|vali|man) ?date|days|months|years|age|since|id|key"


def _mentions(name: str, pattern: str) -> bool:
    return re.search(rf"\b(?:{pattern})s?\b", spaced(name[:200])) is not None


def names_a_price(name: str) -> bool:
    return _mentions(name, _PRICES)


def names_money(name: str) -> bool:
    is_measure = _mentions(name, f"{_MEASURES}|{_LENGTHS_OF_TIME}")
    return _mentions(name, _MONEY) and not is_measure and not names_a_code(name)


def names_a_quantity(name: str) -> bool:
    """`value` alone could head anything."""
    is_named = _mentions(name, f"{_MONEY}|{_MEASURES}|{_LENGTHS_OF_TIME}")
    return is_named and not names_a_code(name) and name.lower() != "value"


def names_a_duration(name: str) -> bool:
    return _mentions(name, _LENGTHS_OF_TIME) and not _mentions(name, "start|end|opening|closing")


def names_hours(name: str) -> bool:
    """Under such a name 7:30 is hours and minutes."""
    return _mentions(name, "hours|hrs|hh mm|h mm|sleep|shift|flight|worked|stunden|heures|horas")


def names_a_date(name: str) -> bool:
    is_named = _mentions(name, f"{_DATES}|^({_EVENTS})$")  # but not jobs_created
    return is_named and not _mentions(name, _NOT_DATES) and not _ends_as_a_quantity(name)


def names_a_timestamp(name: str) -> bool:
    """These words mark a date only together with numbers of a Unix time's size."""
    is_named = _mentions(name, rf"\w*time|ts|epoch|unix\w*|utc|at$|^last|^first|{_EVENTS}")
    is_code = names_a_code(name) and not _mentions(name, "login$")  # last_login is no user's name
    return is_named and not names_a_quantity(name) and not is_code


def names_an_event(name: str) -> bool:
    """These words mark a date only together with spreadsheet serials of recent years."""
    return _mentions(name, _TURNS) and not names_a_quantity(name) and not names_a_code(name)


def names_a_month(name: str) -> bool:
    return _mentions(name, r"\w*month|mth|yyyymm|period\w?|monat|mois|mes") or names_a_date(name)


def names_a_birth(name: str) -> bool:
    return _mentions(name, _BIRTHS)


def names_a_deadline(name: str) -> bool:
    return _mentions(name, _DEADLINES)


def names_a_dotted_code(name: str) -> bool:
    """Under such a name 250.10 is a label, as it is under any code's."""
    schemes = r"(icd ?\d*|dx|diag|diagnosis|account|acct|konto|section|chapter|clause|wbs|dewey)"
    return names_a_code(name) or (_mentions(name, rf"{schemes}( ?\d+)?$") and not _is_about(name))


def _is_about(name: str) -> bool:
    """As in years_since_diagnosis or spend_per_account."""
    return _mentions(name, "at|since|per|by|to|from|in|on|of|with|cross|savings?|checking")


def names_a_place(name: str) -> bool:
    return _mentions(
        name,
        "region|country|continent|market|territory|geo|zone|iso|iso2|land|pays|país|pais"
        "|nation|nationality|citizenship|ctry|cntry",
    )


def _ends_as_a_quantity(name: str) -> bool:
    return _mentions(name, f"({_MONEY}|{_MEASURES}|{_LENGTHS_OF_TIME})s?$")
