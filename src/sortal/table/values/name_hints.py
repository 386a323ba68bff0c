"""What a column's name alone says about it."""

import re
from collections.abc import Sequence
from functools import lru_cache

from sortal.table.values.glossary import in_english
from sortal.table.values.names import HEADER_JOINT, spaced

_PEOPLE = "customer|cust|client|user|member|account|contact|patient|employee|person|subscriber"
_BUYERS = f"{_PEOPLE}|buyer|shopper"
_ADDED = {
    "segment_name": ("segment", "segment_name", "confidence", "atypical", "segment_before"),
    "straight_liner": ("straight_liner",),
    "outlier_score": ("outlier_score", "is_outlier", "outlier_reason", "outlier_level"),
    "label_doubt": ("predicted", "confidence", "low", "high", "label_doubt"),
    "picked_for": ("row", "picked_for"),
    "arm_probability": ("arm", "arm_probability"),
    "silhouette": ("silhouette",),
}


def says(name: str, pattern: str) -> bool:
    """Say whether a name's words, in lower case and with spaces between, match in full."""
    return re.fullmatch(pattern, spaced(name)) is not None


def means(name: str, pattern: str) -> bool:
    """Like `says`, of the name as it is or in English."""
    english = in_english(name)
    return says(name, pattern) or (english != spaced(name) and says(english, pattern))


def calls(name: str, pattern: str) -> bool:
    """Like `says`, with or without the label that a header of several rows puts first."""
    return says(name, pattern) or (
        HEADER_JOINT in name and says(name.rpartition(HEADER_JOINT)[2], pattern)
    )


def from_a_survey_tool(names: Sequence[str]) -> bool:
    """Qualtrics and SurveyMonkey number their responses, and Google Forms stamps them."""
    is_form = any(says(name, "timestamp|zeitstempel|horodateur|marca temporal") for name in names)
    # The rows of a grid share their question, unlike "Temperature [C]" and "Flow [l/s]".
    grids = [name.rpartition(" [")[0] for name in names if re.search(r" .* \[.+\]$", name)]
    asks = sum("?" in name for name in names) > 2 or len(grids) - len(set(grids)) > 1
    numbers = "response ?id|respondent ?id|collector ?id"
    return (is_form and asks) or any(calls(name, numbers) for name in names)


@lru_cache(maxsize=1 << 14)
def names_a_person(name: str) -> bool:
    """A person's name or number: private however few distinct values there are."""
    pattern = (
        rf"((first|last|full|middle|given|family|sur|fore|nick|{_PEOPLE}) ?)*name"
        r"|(.* )?(first|last|middle|given|sur|nick|maiden|preferred|your( full)?|\w*holder) ?name"
        rf"|(.* )?({_PEOPLE}) ?(id|no|nr|number|key|ref|code)"
        r"|(your )?initials|emergency contact|(house|flat|apartment) (no|number)"
        r"|(.* )?address ?(line ?)?\d"
    )
    return any(means(own, pattern) for own in {name, name.rpartition(HEADER_JOINT)[2]})


def names_a_secret(name: str) -> bool:
    return means(name, r"(.* )?(password( hash)?|passcode|(api|secret) ?key|(access|auth) ?token)")


def names_a_customer(name: str) -> bool:
    """A column that could tell whose each line of a log is."""
    return means(
        name,
        rf"(.* )?({_BUYERS}) ?(id|no|nr|number|key|ref|code)|(id )?({_BUYERS})"
        r"|(.* )?e ?mail( address)?",
    )


def names_a_version(name: str) -> bool:
    """Under such a name 1.10 is not 1.1, and 1.2.10 is not a date."""
    return says(name, r"(.* )?(version|ver|firmware)( (no|number))?|release|build")


def names_a_contact(name: str) -> bool:
    return means(
        name,
        r"(.* )?(e ?mail|phone|telephone|tel|mobile|cell|fax|address|street|ip|url|website|ssn"
        r"|iban|passport|login|name)( (address|number|no|line))?( ?\d)?"
        rf"|{_PEOPLE}|.*(地址|住所)",
    )


def names_a_personal_number(name: str, least: float) -> bool:
    """A card's, a telephone's or a patient's. Under most of these names, small numbers are not."""
    long = (
        r"t[eé]l[eé](f|ph)[oó]+n\w*|handy\w*|mobil\w*|celular|cellulare|portable|whatsapp|msisdn"
        r"|rufnummer|card|pan|\w*karte|carte|tarjeta|nhs|nino|cpf|dni|bsn|pesel|aadhaa?r|電話|电话"
        r"|tin|ein|sin|nif|nip|rg|cnpj|siret|siren|duns|kvk|abn"
    )
    short = "mrn|medical record|pin|last ?(4|four)( digits)?"
    pattern = f"{short}|{long}" if least >= 1e6 else short
    return least >= 1e3 and means(name, rf"(.* )?({pattern})( ?(number|no))?( \d)?")


def names_an_id(name: str) -> bool:
    return means(
        name,
        r"(.* )?(id|uuid|guid|uid|sku)|id .*|(order|invoice|row|record|transaction)id|unnamed 0",
    )


def names_a_serial(name: str) -> bool:
    """Words that mark an identifier only if most rows have their own: `education.num` is none."""
    return means(name, r"(.* )?(no|nr|num|number|key|ref|reference|index|invoice)")


def names_a_category(name: str) -> bool:
    """Numbers under such a name stand for something; their size means nothing."""
    return names_a_code_list(name) or means(
        name,
        r"(.* )?(type|category|class|channel|region|status|store|branch|country|state|district"
        r"|department|gender|sex|segment|cluster|group)",
    )


def names_a_code_list(name: str) -> bool:
    """Numbers under such a name are labels, however many there are."""
    return means(name, r"(.* )?(code|zip ?\d?|zipcode|postcode|postal|plz|mcc|naics|nace|fips|ddd)")


@lru_cache(maxsize=1 << 14)
def names_a_code(name: str) -> bool:
    signs = names_an_identifier, names_a_serial, names_a_category, names_a_version
    return any(sign(name) for sign in signs)


def names_an_identifier(name: str) -> bool:
    return names_a_person(name) or names_a_contact(name) or names_an_id(name)


def names_a_moment(name: str) -> bool:
    return says(name, r"(.* )?(date|time|timestamp|ts|epoch|at|created|updated)( .*)?")


def names_a_year(name: str) -> bool:
    return says(name, r"(.* )?(year|yr|built|born|founded|since|vintage)( .*)?")


def names_an_outcome(name: str, others: list[str]) -> bool:
    if name.lower() == "y":
        return not any(other.lower() == "x" for other in others)
    return says(name, r"(.* )?(churn|churned|attrition)( .*)?") or calls(
        name,
        r"((is|has|did|was|will) )?(target|label|outcome|response|responded|converted|conversion"
        r"|exited|defaulted|fraud)( (flag|label|class|variable))?",
    )


def names_a_protected_trait(name: str) -> bool:
    return says(
        name,
        r"(.* )?race( (group|category|code|name))?"
        r"|(.* )?(racial|ethnic|religio|sexual ?orient|sexuality|ethnie|ethnisch|konfession).*"
        r"|(.* )?(raza|raça|etnia|religión|religião|caste)( .*)?",
    )


def was_added_by_sortal(name: str, others: list[str]) -> bool:
    """A plain name such as `segment` counts only beside the telltale column that came with it."""
    return (
        name.startswith("sortal_")
        or (name.startswith("probability_") and "label_doubt" in others)
        or any(name in group and telltale in others for telltale, group in _ADDED.items())
    )


def names_a_coordinate(name: str) -> bool:
    """The columns of a bare array count too."""
    return bool(re.fullmatch(r"[xyz]|lat(itude)?|lon(gitude)?|lng|(column|dim)_\d+", name.lower()))
