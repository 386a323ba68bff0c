"""The phrases that tell a segment's texts from the rest."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from sortal.compute.runtime.arrays import Array
from sortal.explain.segments.conditions import Mentions
from sortal.table.encoding.text import MIN_TEXTS, quotable_words
from sortal.table.values.columns import Column
from sortal.table.values.sharing import Gate
from sortal.table.values.words import UNSPACED, cluster_runs, one_shorter, words_in

CANDIDATES, MAX_PHRASES = 25, 4
USUAL_PAIR = 0.4  # of a word's texts have it in one pair, which then says it better: "top up"
STEM_LENGTH = 5  # words that start alike for so long are said once
_PARTICLES = frozenset({"up", "out", "back", "off", "down"})  # these can end a phrase
_FUNCTION_WORDS = _PARTICLES | frozenset(
    """
    a about after all also am an and any anything are as at be because been before but by came can
    can't cannot come could did didn't do does doesn't don't for from get getting give go got had
    has hasn't have haven't having he hello help her here hi his how i i'd i'm i've if in into is
    isn't it it's its just know let like made make many me more much my need needs no not of on one
    or our per please she should so some someone something still take tell than thank thanks that
    the their them then there they this through to too tried trying use used using very want was
    wasn't way we were what what's when where which who why will with won't would yet you your
    again ago already always being else even ever everything never nothing now really same these
    dear regards since thing things those today while yesterday
    """.split()  # noqa: SIM905
)
_NEGATIONS = frozenset({"not", "never", "no", "cannot", "can't", "won't", "didn't", "doesn't"})
_JOINTS = frozenset({"a", "an", "the", "my", "of", "for", "in", "on", "at", "is", "was", "not"})
MIN_LIFT = 1.5  # times as common as in the other texts; a greeting is as common everywhere
MIN_GAIN = 0.02
RUN_LENGTHS = range(2, 9)  # of a phrase in a script without spaces, in clusters
MAX_CONTINUED = 0.8  # a run that goes on in one way in more of its texts is only part of a word
MAX_HEADING_WORDS, HEADING_TEXTS = 4, 300
MIN_HEADING_SHARE = 0.08  # of a segment's texts have its heading, word for word


class Phrase(NamedTuple):
    text: str
    share: float  # of the segment's sampled texts
    overall: float


class Topic(NamedTuple):
    column: str
    phrases: list[Phrase]  # the most telling first
    heading: str  # words that its texts have in a row, such as "source of funds"; or ""
    rule: Mentions | None


def distinctive_phrases(
    column: Column, texts: Array, segments: Array, k: int, gate: Gate
) -> list[Topic]:
    """Return, for each segment, its most telling phrases, and the few that pick it out best."""
    cells = pl.Series(list(texts), dtype=pl.String)
    lowered = cells.str.to_lowercase()
    words, quotable = words_in(lowered), None if gate.is_open else quotable_words(texts, gate)
    spaced = _quotable(_counts(_words_and_pairs(lowered), segments), quotable, gate)
    counts = pl.concat([spaced, _quotable_runs(cells, segments, gate)])
    sizes = pl.Series(np.bincount(segments + 1, minlength=k + 1)[1:]).gather(counts["segment"])
    # The F-score of "mentions it" as a rule for the segment, less a charge for being common.
    own, everyone = pl.col("own"), pl.col("everyone")
    score = 2 * own / (everyone + sizes) - sizes / len(texts) * everyone / len(texts)
    min_rows = min(MIN_TEXTS, max(len(texts) // (4 * k), 2))
    elsewhere = (everyone - own) / (len(texts) - sizes).clip(1)
    is_telling = (own >= min_rows) & (own / sizes > MIN_LIFT * elsewhere)
    counts = counts.with_columns(score=score).filter(is_telling).sort(-pl.col("score"), "phrase")
    sayable = None if quotable is None else set(quotable)

    def topic(at: int) -> Topic:
        ranked, member = counts.filter(segment=at).head(4 * CANDIDATES), segments == at
        seen = {phrase: rows for phrase, *rows in ranked["phrase", "own", "everyone"].iter_rows()}
        phrases = [
            Phrase(own, seen[own][0] / int(member.sum()), seen[own][1] / len(texts))
            for own in _topics(ranked)
        ]
        its_texts = words.filter(member).head(HEADING_TEXTS).to_list()
        heading = _heading(its_texts, [own.text for own in phrases], sayable, gate)
        rule = _rule(column, lowered, member, ranked["phrase"].head(CANDIDATES).to_list())
        return Topic(column.name, phrases, heading, rule)

    return list(map(topic, range(k)))


def _heading(
    texts: list[list[str]], phrases: list[str], sayable: set[str] | None, gate: Gate
) -> str:
    """Return the commonest run of words that joins the first phrase to another."""
    if len(phrases) < 2 or pl.Series(phrases).str.contains(UNSPACED).any():
        return ""
    ends, runs = set(" ".join(phrases).split()), Counter[tuple[str, ...]]()
    for words in texts:
        places = [at for at, word in enumerate(words) if word in ends]
        pairs = ((one, other) for one in places for other in places)
        runs.update({tuple(words[a : b + 1]) for a, b in pairs if 0 < b - a < MAX_HEADING_WORDS})
    for run, count in sorted(runs.items(), key=lambda pair: (-pair[1], pair[0])):
        if count < max(MIN_HEADING_SHARE * len(texts), MIN_TEXTS) or not gate.is_common(count):
            break
        heading = " ".join(run)
        first, *others = (f" {phrase} " in f" {heading} " for phrase in phrases)
        grammar = _FUNCTION_WORDS.intersection(run) - ends - _JOINTS
        if first and any(others) and not grammar and (sayable is None or sayable.issuperset(run)):
            return heading
    return ""


def _words_and_pairs(texts: pl.Series) -> pl.DataFrame:
    """A pair lies within one clause."""
    clause, phrase = pl.col("clause"), pl.col("phrase")
    clauses = texts.str.replace_all(r"[,.;:!?]\s", "\n").str.split("\n").to_frame("phrase")
    clauses = clauses.with_row_index("row").explode("phrase").with_row_index("clause")
    words = clauses.with_columns(words_in(clauses["phrase"])).explode("phrase").drop_nulls()
    pair = pl.when(clause == clause.shift(-1)).then(phrase + " " + phrase.shift(-1))
    found = pl.concat([words, words.with_columns(pair).drop_nulls()]).drop("clause")
    return found.filter(~phrase.str.contains(UNSPACED))


def _quotable_runs(texts: pl.Series, segments: Array, gate: Gate) -> pl.DataFrame:
    """A name is made of common characters, so here the gate goes before the counting."""
    unspaced = texts.str.contains(UNSPACED)
    runs = cluster_runs(gate.texts(texts) if unspaced.any() else texts, RUN_LENGTHS)
    everyone = pl.col("everyone")
    counts = _counts(runs, segments).filter(everyone >= (2 if gate.is_open else gate.min_rows))
    parts = (counts.select(part, longer=everyone) for part in one_shorter(pl.col("phrase")))
    longest = pl.concat(parts).group_by("phrase").max()
    is_whole = pl.col("longer").fill_null(0) <= MAX_CONTINUED * everyone
    return counts.join(longest, "phrase", "left").filter(is_whole).drop("longer")


def _counts(phrases: pl.DataFrame, segments: Array) -> pl.DataFrame:
    """Count the texts with each phrase: a segment's `own`, and `everyone`'s."""
    found = phrases.unique()
    return (
        found.with_columns(segment=pl.Series(segments).gather(found["row"]))
        .filter(pl.col("segment") >= 0)
        .group_by("segment", "phrase")
        .len("own")
        .with_columns(everyone=pl.col("own").sum().over("phrase"))
    )


def _quotable(counts: pl.DataFrame, words: list[str] | None, gate: Gate) -> pl.DataFrame:
    if words is None:
        return counts
    is_quotable = pl.element().is_in(words)
    counts = counts.filter(pl.col("everyone") >= gate.min_rows)
    return counts.filter(pl.col("phrase").str.split(" ").list.eval(is_quotable).list.all())


def _topics(ranked: pl.DataFrame) -> list[str]:
    """Return the best phrases that share no word, and that are more than grammar."""
    texts = dict(ranked.select("phrase", "own").iter_rows())
    phrases = list(filter(_is_topic, texts)) or list(texts)
    kept: list[str] = []
    seen: set[str] = set()
    for phrase in phrases:
        pairs = (own for own in phrases if " " in own and phrase in own.split())
        phrase = next((own for own in pairs if texts[own] >= USUAL_PAIR * texts[phrase]), phrase)
        words = words_in(pl.Series([phrase]))[0]
        if seen.isdisjoint(stems := {word.removesuffix("s")[:STEM_LENGTH] for word in words}):
            kept.append(phrase)
            seen |= stems
        if len(kept) == MAX_PHRASES:
            break
    return kept


def _is_topic(phrase: str) -> bool:
    first, *rest = phrase.replace("’", "'").split()
    if rest and first in _NEGATIONS:  # "not delivered" must not become "delivered"
        return rest[0] not in _FUNCTION_WORDS
    return first not in _FUNCTION_WORDS and all(
        word in _PARTICLES or word not in _FUNCTION_WORDS for word in rest
    )


def _rule(column: Column, lowered: pl.Series, member: Array, phrases: list[str]) -> Mentions | None:
    """Greedy forward selection on the F-score."""
    holds = np.array([lowered.str.contains(phrase, literal=True).to_numpy() for phrase in phrases])
    covered, chosen, best = np.zeros(len(member), bool), list[str](), 0.0
    while phrases and len(chosen) < MAX_PHRASES:
        wider = holds | covered
        scores = 2 * (wider & member).sum(axis=1) / (wider.sum(axis=1) + member.sum())
        if scores.max() < best + MIN_GAIN:
            break
        covered, best = wider[scores.argmax()], scores.max()
        chosen.append(phrases[scores.argmax()])
    return Mentions(column, tuple(chosen)) if chosen else None
