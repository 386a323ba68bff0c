"""Recognise contact details and people's names, in a category's levels and in free text."""

import re
from collections.abc import Sequence

import polars as pl

from sortal.table.values.common_names import FAMILY_NAMES, GIVEN_NAMES
from sortal.table.values.name_hints import means, says
from sortal.table.values.names import words

MIN_KNOWN = 0.3  # of a column's names; no list has everyone's
MIN_UNHINTED = 4  # levels that all look like full names, where nothing else says that they are
MIN_LONE_NAMES = 8  # unknown words under such as `owner`; fewer could be kinds of owner

_TITLES = "Mr|Mrs|Ms|Mx|Miss|Dr|Prof|Herrn?|Frau|Mme|Mlle|Monsieur|Madame|Sra?|Señora?|Dott"
_STREETS = (
    "street|st|road|rd|avenue|ave|lane|ln|boulevard|blvd|terrace|crescent|gardens|highway|parkway"
)
_ADDRESS = (
    rf"(?i:\b\d{{1,5}}[a-z]?,? (?:[^\W\d]+ ){{1,3}}(?:{_STREETS})\b"
    r"|\b\w*(?:stra(?:ß|ss)e|str\.|gasse|allee|straat|gatan|weg|platz) \d{1,4}\b"
    r"|\b\d{1,4},? (?:rue|avenue|boulevard|chemin|allée)(?: \w+){1,3}"
    r"|\b(?:calle|avenida|rua|piazza|ulica)(?: \w+){1,3},? \d{1,4}\b|\bp\.? ?o\.? box \d)"
    r"|[一-鿿]{1,12}(?:[路街道巷]\d{1,5}[号號]|[\d一二三四五六七八九]{1,2}丁目)"
    r"|\b\d{1,5} (?:[A-Z][a-z]{2,30} ){1,2}(?:Drive|Close|Court|Way|Place|Square)\b"
)
_PROFILE = r"(?i:\b(?:linkedin|facebook|instagram|twitter|tiktok)\.com/\w|\b(?:wa|t)\.me/\w)"
# No product's name or code looks like these.
_SURE_CONTACT = re.compile(
    r"[^\s@]@[\w-]{1,63}\.[^\W\d]|\+\d(?:[ ().-]{0,2}\d){7}|\(\d{3}\) ?\d{3}[ .-]\d{4}\b"
    rf"|{_PROFILE}"
)
_CONTACT = re.compile(
    rf"{_SURE_CONTACT.pattern}|{_ADDRESS}"
    r"|\b\d{3}[ .-]\d{3}[ .-]\d{4}\b|\b0\d{2,4}[ /-]?\d{3,4}[ -]?\d{3,4}\b|\b0\d(?:[ .]\d\d){4}\b"
    r"|(?i:\b(?:call|ring|tel|phone|mobile|fax)\b.{0,40}\d{3}[ -]?\d{4})"
    r"|\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3}|\b\d{4}(?:[ -]\d{4}){3}\b|\b\d{3}-\d\d-\d{4}\b"
    r"|\b\d{1,3}(?:\.\d{1,3}){3}\b"
    rf"|\b(?:{_TITLES})\.? (?!Pepper|Martens|Oetker)[A-ZÀ-Þ]\w"
)
_REACHES = r"(.* )?(address|street|adresse|anschrift|direcci[oó]n|phone|tel[eé]?(ph|f)on\w*)( \d)?"

_STAFF = (
    "manager|mgr|rep|representative|sales ?(person|man|woman|rep)|agent|advis[eo]r|consultant"
    "|assignee|assigned to|cashier|clerk|supervisor|doctor|physician|gp|nurse|therapist|teacher"
    "|tutor|coach|trainer|stylist|technician|recruiter|interviewer|author|spouse|next of kin"
    "|guardian|(account|deal|lead|case|contact|opportunity) owner|csm"
    "|(created|modified|updated|handled|approved|served|sold|entered|reviewed|signed|managed) by"
    "|(owned|booked|closed|resolved) by|(suivi|cree|modifie|traite|saisi) par|owner alias"
    "|(erstellt|bearbeitet|angelegt|geandert) von|(creado|criado|atendido) por"
    r"|\w*(berater|betreuer|bearbeiter|verkäufer|mitarbeiter|ansprechpartner|vertreter)(in)?|arzt"
    "|commerciale?|atendente|consultora?|representante|verkoper|medewerker|opiekun|менеджер"
    "|conseill[eè]re?|vendeu(r|se)|responsa[bv]i?le|vendedora?|gerente|asesora?|agente|担当者?"
)
_ANYONE = (
    "customer|client|user|member|contact|patient|employee|staff|person|subscriber|buyer|seller"
    "|owner|holder|guest|student|driver|recipient|sender|beneficiary|payee|partner|parent|referrer"
    "|lead|host|operator|officer|by|who|kunde|kundin|cliente|paciente|name|nom|nome|nombre|naam"
)
_THINGS = (
    "brand|make|model|product|item|sku|category|type|class|kind|segment|group|tier|plan|level"
    "|status|stage|reason|method|channel|source|campaign|store|shop|branch|site|location|city|town"
    "|county|state|region|area|district|country|neighbou?rhood|station|airport|hotel|school|team"
    "|company|vendor|supplier|department|industry|sector|job|title|role|occupation|education"
    "|colou?r|flavou?r|style|species|genre|course|event|package|service|topic|browser|arm|variant"
    "|stadt|ort|produkt|kategorie|marke|ville|produit|ciudad|producto"
)
# A level with one of these words is not somebody's name.
_ORDINARY = re.compile(
    f"({_STAFF}|{_ANYONE}|{_THINGS})s?|yes|no|not|non|none|other|unknown|unassigned|new|old|very"
    "|returning|existing|loyal|regular|first|second|third|high|low|medium|large|small|big|basic"
    "|standard|premium|plus|pro|gold|silver|bronze|north|south|east|west|central|online|web|app"
    "|direct|internal|external|system|auto|self|admin|bot|api|email|phone|mobile|store|retail"
    "|business|private|public|corporate|individual|personal|senior|junior|friend|family|male|female"
    "|card|bank|cash|pay|search|social|media|sales|support|time|year|month|day|and|or|of|the|ltd"
    "|inc|llc|gmbh|agree|disagree|satisfied|good|poor|active|inactive|true|false|chrome|safari"
)
_FIRM = re.compile(r"\w,? (?i:ltd|limited|inc|llc|llp|plc|corp|gmbh|pty|sarl|s\.a|b\.v)\.?$")
_PARTICLES = r"\b(?:van|von|de[lnr]?|d[aiou]s?|l[ae]|bin|al|el|ter)\b"
_NAME_PART = re.compile(r"[^\W\d_](?:[^\W\d_]|['’-]){0,40}")

_CAPITALISED = r"\p{Lu}[\p{L}'’-]*\p{Ll}"
_NAME_IN_TEXT = (
    rf"{_CAPITALISED}(?: (?:\p{{Lu}}\.? |{_PARTICLES} )*{_CAPITALISED})+"
    rf"|\b(?i:{_TITLES}|name is|name ist|heiße|m'appelle|me llamo)\.? \p{{L}}+(?: {_CAPITALISED})*"
    rf"|\b(?i:i am|i'm|this is|dear|hi|hello|regards|thanks|signed|(?:spoke|talked) (?:with|to))"
    rf",? {_CAPITALISED}(?: {_CAPITALISED})*"
)
# Scripts without capitals or spaces show a name only by the words around it.
_UNSPACED_NAME = (
    r"\p{Han}{1,4}(?:先生|女士|小姐|様|さん|と申します)|(?:我叫|我是|姓名|名字是|氏名)\P{L}?\p{Han}{2,4}"
    r"|(?:ชื่อ|นางสาว|นาย)\s?\p{Thai}{2,15}(?: \p{Thai}{2,20})?"
)
_OPENERS = (
    r"\b(?:The|My|Our|Your|Please|Call|D(?:er|ie|as|e[mn])|(?:Mein|Ein|Kein|Ihr)(?:e[mnr]?)?) "
)
_SMALL_WORDS = "(?i)^(the|and|my|is|am|to|of|with|und|ist|ich|der|je|et|le|de|que|el|il|di|het)$"
PROBED_BASKETS = 200


def are_sentences(lists: pl.Series) -> bool:
    """No shop sells "the" or "my"."""
    some = lists.head(PROBED_BASKETS)
    return 2 * some.list.eval(pl.element().str.contains(_SMALL_WORDS)).list.any().sum() > len(some)


def is_contact(item: str) -> bool:
    return _SURE_CONTACT.search(item) is not None


def personal_levels(name: str, labels: Sequence[str]) -> list[bool]:
    """Mark the levels of a category that are contact details or people's names."""
    parts = [_name_parts(label) for label in labels]
    are_people, reaches = _are_people(name, labels, parts), says(name, _REACHES)
    is_version = says(name, ".*(version|firmware|build|release).*")  # 1.2.0.4 is no IP address
    return [
        (are_people and not _is_ordinary(label))
        or (not is_version and _CONTACT.search(label) is not None)
        or (reaches and re.match(r"\d+\w?,? \w+ \w|[\d ()-]{7}", label) is not None)
        or (len(own) > 1 and _is_known(own) and label.istitle() and not names_things(name))
        for label, own in zip(labels, parts, strict=True)
    ]


def _is_ordinary(label: str) -> bool:
    return all(_ORDINARY.fullmatch(word) or len(word) == 1 for word in label.lower().split())


def names_things(name: str) -> bool:
    return says(name, f"(.* )?({_THINGS})s?( name)?")


def _name_parts(label: str) -> list[str]:
    """Return the words of what could be a name, the given name first, or else nothing."""
    family, _, given = label.partition(",")
    parts = re.sub(_PARTICLES, " ", f"{given} {family}").replace(".", " ").split()
    is_name = len(parts) <= 4 and all(map(_NAME_PART.fullmatch, parts))
    parts = [part.lower() for part in parts]
    return parts if is_name and not any(map(_ORDINARY.fullmatch, parts)) else []


def _is_known(parts: list[str]) -> bool:
    return bool(parts) and parts[0] in GIVEN_NAMES


def _are_people(name: str, labels: Sequence[str], parts: list[list[str]]) -> bool:
    is_staff = means(name, f"(.* )?({_STAFF})( (name|alias|login|username))?")
    if is_staff and words(name) != ["user", "agent"]:
        return True
    if names_things(name):
        return False
    if 2 * sum(bool(_FIRM.search(label)) for label in labels) > len(labels):  # a firm's customers
        return True
    full = [own for own in parts if len(own) > 1]
    known = sum(_is_known(own) or not FAMILY_NAMES.isdisjoint(own[-1:]) for own in parts)
    may_be_anyone, are_known = says(name, f"(.* )?({_ANYONE})"), known >= MIN_KNOWN * len(labels)
    if 2 * len(full) < len(labels):
        words_alone = sum(len(own) == 1 for own in parts)
        are_any = may_be_anyone and words_alone >= max(MIN_LONE_NAMES, 0.8 * len(labels))
        is_likely = are_known and (may_be_anyone or known > 2)
        return known > max(len(labels) / 2, 1) or is_likely or are_any
    if may_be_anyone or are_known:
        return True
    is_titled = all(word[0].isupper() and not word.isupper() for word in " ".join(labels).split())
    return is_titled and len(full) == len(labels) >= MIN_UNHINTED


def without_people(texts: pl.Series) -> pl.Series:
    """Blank out links, street addresses, and what is written or introduced as a name."""
    texts = _replaced(texts.fill_null(""), rf"(?:https?://|www\.)\S+|{_ADDRESS}|{_UNSPACED_NAME}")
    has_small_words = texts.str.contains(r"(?:^|\s)\p{Ll}")  # In A Headline, Capitals Say Nothing
    unnamed = _replaced(_replaced(texts, _OPENERS, "${0}; "), _NAME_IN_TEXT)
    given = "|".join(sorted(name.capitalize() for name in GIVEN_NAMES))
    known = rf"\b(?:{given})(?: {_CAPITALISED}|\P{{L}}|$)"
    return _replaced(unnamed.zip_with(has_small_words, texts), known)


def _replaced(texts: pl.Series, pattern: str, by: str = " ; ") -> pl.Series:
    """With Unicode's word boundaries, Polars would search accented text many times more slowly."""
    return texts.str.replace_all(pattern.replace(r"\b", r"(?-u:\b)"), by)
