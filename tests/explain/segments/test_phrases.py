import numpy as np

from sortal.explain.segments.phrases import distinctive_phrases
from sortal.table.values.columns import Column
from sortal.table.values.sharing import Gate


def topics(*segments):
    texts = np.array([text for own in segments for text in own], object)
    labels = np.repeat(np.arange(len(segments)), list(map(len, segments)))
    return distinctive_phrases(Column("text", "text"), texts, labels, len(segments), Gate())


def test_a_heading_is_what_many_texts_say_word_for_word():
    asked = ["how do I reset my password", "reset my password please", "password, I must reset it"]
    first, _ = topics(asked * 10, ["where is my parcel", "the parcel is late"] * 10)
    assert first.heading == "reset my password"
    assert {phrase.text: phrase[1:] for phrase in first.phrases}["password"] == (1, 0.6)


def test_words_that_fewer_than_five_texts_have_in_a_row_are_no_heading():
    asked = ["reset my password"] * 4 + ["password, so could you reset it"] * 20
    assert topics(asked, ["where is my parcel"] * 20)[0].heading == ""


def test_a_phrase_keeps_its_negation_and_a_greeting_tells_nothing():
    late, _ = topics(
        ["good morning, order not delivered"] * 20, ["good morning, wrong invoice"] * 19 + ["bill"]
    )
    assert {phrase.text for phrase in late.phrases} == {"not delivered", "order"}
    assert late.heading == "order not delivered"
