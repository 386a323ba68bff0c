"""The English that goes with a column's name: long tenure, few orders, not married."""

import re

from sortal.explain.labels import is_plural

# For each last word of a name, its low and high ends.
_ENDS = {
    "tenure|duration|term|wait|delay|stay|distance": ("short", "long"),
    "size|area|basket": ("small", "large"),
}
# These go unsaid after their own adjectives: "long bills".
DIMENSIONS = {
    "length": ("short", "long"),
    "depth": ("shallow", "deep"),
    "width": ("narrow", "wide"),
}
# What is said of a person, where the name is nothing more.
TRAIT_ADJECTIVES = {
    "age": ("younger", "older", "youngest", "oldest"),
    "height": ("shorter", "taller", "shortest", "tallest"),
    "weight": ("lighter", "heavier", "lightest", "heaviest"),
}
# A column that is called no more than this does not say what it counts.
LONE_ADJECTIVES = ("previous", "prior", "current", "last", "first", "next", "other", "new", "old")
MONEY_PLURALS = (
    "sales|charges|earnings|savings|costs|fees|expenses|wages|assets|funds|payments|revenues|prices"
)
_TIMES = ("seconds", "minutes", "hours", "days", "nights", "weeks", "months", "years")
# One has these without "a".
_UNCOUNTED = re.compile(
    r".*(s|ing|ed|[ae]nce|ity|ion|ment|[^a-z])|(.* )?(internet|wifi|broadband|data|debt|credit|cash"
    r"|support|service|consent|cover|coverage|storage|time|water|work|children|asthma|cancer)"
)
_PREPOSITION = re.compile(r" (?:per|since|of|in|on|at|to|with|from|by|for|above|last|until) ")
_PEOPLE = re.compile(
    r"(citizen|member|student|smoker|owner|newbie|newcomer|subscriber|veteran|resident|customer"
    r"|user|buyer|shopper|employee|worker|driver|parent|senior|graduate|retiree|pensioner|holder"
    r"|renter|tenant|homeowner|donor|voter|VIP|vegetarian|vegan)s?"
)
_STATES = re.compile(
    r"[a-z]+[^e]ed|(in)?active|loyal|new|single|male|female|urban|rural|online|offline|foreign"
    r"|eligible|pregnant|dormant|premium|paperless|local|overdue|delinquent|diabetic|obese|.+ free"
)
_QUALITIES = re.compile(
    r"[a-z]{2,}(ful|less|ive|ous|[ai]ble|ish|ient|ly|[st]ting|ening|ying|[^aeiou]ring)"
    r"|[a-z]{1,5}([^aeiourtlc]|ic|st|lt|rt|tt)y|good|bad|cheap|fast|slow|quick|fresh|clean|safe|fun"
    r"|modern|simple|fair|nice|cool|sweet|strong|light|popular|natural|honest|pleasant"
)
_NOUNS_LIKE_QUALITIES = re.compile(
    "family|supply|history|economy|copy|company|baby|body|party|county|subsidy|privacy|policy"
    "|balcony|laundry|warranty|cable|table|drive|incentive|client|patient|fish|dish|hosting|listing"
)
# One *is* a value of the first, and is *in* one of the second.
KINDS = re.compile(r"(.* )?(species|status|marital|relationship|occupation|job|profession|role)")
PLACES = re.compile(
    r"(.* )?(country|city|state|town|region|district|area|zone|island|neighbou?rhood|store|branch"
    r"|channel|team|department|segment|group|tier|class|category|band|month|season|quarter)"
)
# Under such a name a value speaks for itself: "Retired", where "retired status" would be odd.
SELF_EXPLAINING = re.compile(
    r"(.* )?(species|status|marital|relationship|occupation|job|profession|role|gender|sex|genre"
    r"|country|city|state|town|name|category|class|type|method|brand|industry|nationality)"
)


def head(words: str) -> str:
    """Return the noun that the others qualify: "hours" of "working hours per week"."""
    nouns = [word for word in _PREPOSITION.split(words)[0].split() if not word[0].isdigit()]
    if len(nouns) > 1 and is_plural(nouns[-2]) and nouns[-1].endswith("ed"):  # classes booked
        nouns.pop()
    return nouns[-1] if nouns else words


def ends(words: str, are_counts: bool) -> tuple[str, str]:
    """Return the adjectives for a low and a high value."""
    noun = head(words)
    are_counts = are_counts or " per " in words or noun in _TIMES
    if are_counts and is_plural(noun) and not re.fullmatch(MONEY_PLURALS, noun):
        return "few", "many"
    found = (pair for pattern, pair in _ENDS.items() if re.fullmatch(pattern, noun))
    return next(found, ("low", "high"))


def with_article(words: str) -> str:
    return f"{'an' if words[0] in 'aeio' else 'a'} {words}"


def as_owned(words: str) -> str:
    """Return what follows "have": a mortgage, but insurance."""
    return words if _UNCOUNTED.fullmatch(words) or words[0].isupper() else with_article(words)


def superlative(adjective: str) -> str:
    irregular = {"many": "most", "frequent": "most frequent", "infrequent": "least frequent"}
    return irregular.get(adjective) or f"{adjective.removesuffix('e')}est"


def names_people(words: str) -> bool:
    return bool(_PEOPLE.fullmatch(words.rpartition(" ")[2]))


def is_state(words: str) -> bool:
    """Say whether one can be it: married, active, opted in."""
    return bool(_STATES.fullmatch(re.sub(r" (in|out|up)$|^(self|ever) ", "", words)))


def is_quality(words: str) -> bool:
    """Say whether it is an adjective that may be an opinion of something else: tasty, cheap."""
    return bool(_QUALITIES.fullmatch(words)) and not _NOUNS_LIKE_QUALITIES.fullmatch(words)
