"""Each stage alone, with no model."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialdoc_agents.chat.choose import Described, Option, choose
from dialdoc_agents.chat.decide import decide
from dialdoc_agents.chat.evidence import extracted
from dialdoc_agents.chat.extent import Region
from dialdoc_agents.chat.library import Library
from dialdoc_agents.chat.passages import passages_of, sentences_of, span_of
from dialdoc_agents.chat.rank import PassageReader, Ranked, rank, read
from dialdoc_agents.chat.resolve import identifiers, resolve
from dialdoc_agents.chat.retrieve import retrieve, search
from dialdoc_agents.chat.scorer import Phrasing, Scorer
from dialdoc_agents.data.dialogue import Utterance
from dialdoc_agents.documents.reading import parse_document
from dialdoc_agents.models.candidates import Candidate

GUIDE = """# Guide

## Holiday

Staff get 27 days. However, interns get 10. Book them in the portal.

## Holding a package

To hold a package:

1. Open a terminal.
2. Run this.

   ```
   apt-mark hold bash
   ```
3. Check the list.

Holds survive upgrades.

## Parking

Parking costs $3.
"""
BLOCKS = [
    "# Title",
    "## Is it so?",
    "Do this:",
    "1. One.\n2. Two.",
    "- a\n- b",
    "```\nx\n```",
    "However, no.",
    "Far. " * 90,
]
markdown = st.lists(st.sampled_from([*BLOCKS, "word " * 400, "|a|b|\n|-|-|\n|1|2|"]), min_size=1, max_size=12).map(
    "\n\n".join
)


def document_of(text, name="guide.md"):
    return parse_document(name, text.encode())


def linear(**weights):
    return Scorer({name.replace("_", " "): [weight] for name, weight in weights.items()}, [0.0], [])


def turn_of(*texts, library=None):
    history = [Utterance("agent" if at % 2 else "user", text) for at, text in enumerate(texts)]
    return resolve(
        history,
        library or Library([document_of(GUIDE)]),
        Letters(),
        dependence=Phrasing({"": -2.0, "them": 4.0}),
        length=Phrasing({}),
    )


class Letters:
    """An embedder that counts letters."""

    key = "letters"
    tokenizer = SimpleNamespace(encode=lambda word, **_: [word] if word in ("parting", "gets") else list(word))

    def embed(self, texts):
        counts = np.array([[text.lower().count(letter) + 0.1 for letter in "pkh"] for text in texts], np.float32)
        return counts / np.linalg.norm(counts, axis=1, keepdims=True)


@given(markdown)
def test_passages_cover_every_sentence_once_and_each_can_be_answered_from(text):
    document = document_of(text)
    passages = passages_of(document)
    assert (passages[0].first, passages[-1].last) == (0, len(sentences_of(document)) - 1)
    assert all(before.last + 1 == after.first for before, after in pairwise(passages))
    for passage in passages:
        assert all(map(passage.text.startswith, passage.pieces, passage.edges, strict=False))
        region = Region.around(passage)
        first, last = region.runs
        reached = {region.start + at for run in zip(first, last + 1, strict=True) for at in range(*run)}
        assert reached >= set(range(passage.first, passage.last + 1))


def test_a_passage_carries_its_title_and_headings():
    document = document_of("# Kettle\n\n## Care\n\n" + "Rinse it well every day. " * 60, "manuals/k2.md")
    assert passages_of(document)[1].text.startswith("manuals / Kettle / Care: Rinse")


def answers_near(words):
    document = document_of(GUIDE)
    region = Region.around(next(passage for passage in passages_of(document) if words in passage.text))
    return [
        span_of(document, region.start + i, region.start + j).text.strip() for i, j in zip(*region.runs, strict=True)
    ]


def test_an_answer_never_stops_before_its_steps_code_or_caveat_or_runs_into_another_section():
    steps, holiday = answers_near("apt-mark"), answers_near("27 days")
    assert all("Check the list" in answer for answer in steps if "To hold" in answer or "Open a" in answer)
    assert all("apt-mark hold bash" in answer for answer in steps if "Run this" in answer)
    assert all("interns" in answer for answer in holiday if "27 days" in answer)
    assert "Holds survive upgrades." in steps and not any("Parking" in answer for answer in steps)


def test_the_context_goes_back_to_the_turn_that_named_the_subject():
    assert turn_of("How much holiday?").readings == ["How much holiday?"]
    turn = turn_of("Parking?", "$3.", "Holiday days?", "27.", "Who gets them?", "Staff.", "Can I book them?")
    assert turn.readings[1] == "Can I book them? Who gets them? Holiday days?" and turn.dependence > 0.5
    assert turn_of("Holiday?", "Are you an intern?", "Yes").readings[1] == "Yes Are you an intern? Holiday?"


def test_only_uncommon_words_are_respelled():
    turn = turn_of("holidya parting zebra")
    assert turn.text == "holiday parting zebra"


def test_identifiers():
    assert identifiers("Is PL-4410 or v2.1.3 in stock in 2 days, or by 10?") == {"pl-4410", "v2.1.3"}


def test_retrieval_and_ranking_follow_their_weights():
    library = Library([document_of(GUIDE)]).plus([document_of("Parking is free for cycles.", "cycles.txt")])
    turn = turn_of("What does parking cost?", library=library)
    hits = retrieve(turn, search(turn, library, Letters()), linear(keywords_alone=1.0))
    assert "costs $3" in library.passage(hits.rows[0]).text

    def fake(question, texts, tokens):
        return [
            SimpleNamespace(logit=5.0 * ("free" in t), offsets=np.zeros((1, 2)), states=np.ones((1, 2))) for t in texts
        ]

    ranked = rank(read(turn, hits, library, PassageReader(SimpleNamespace(read=fake))), linear(reranker_alone=1.0))
    assert ranked[0].passage.document.id == "cycles.txt" and sum(each.share for each in ranked) == pytest.approx(1)


@pytest.mark.parametrize(("odds", "wanted"), [((9, 0), "Cats eat fish."), ((9, 9), "Cats eat fish. Dogs eat meat.")])
def test_the_choice_covers_two_sentences_only_when_it_is_torn_between_them(odds, wanted):
    (passage,) = passages_of(document_of("Cats eat fish. Dogs eat meat. Cows eat grass."))
    region = Region.around(passage)
    first, last = region.runs
    features = {"score": np.array([*odds, 0])[first] * (first == last)}
    features |= dict.fromkeys(
        ("row, mean", "identifiers, first", "identifiers, last", "covered, first", "covered, last"), 0 * first
    )
    best, *others = choose([Described(Ranked(passage, 1.0, [], {}), region, features)], linear(score=1.0))
    assert best.span.text.strip() == wanted and best.holds > 0.95
    assert all(other.span.start >= best.span.end for other in others)


def test_the_extractor_s_span_lands_on_the_same_sentence_of_the_document():
    def rank_holds(queries):
        (query,) = queries
        unit = next(at for at, text in enumerate(query.document.units()) if "Holds survive" in text)
        return [[Candidate(query.document.run(unit, unit), 0.0)]]

    region = Region.around(passages_of(document_of(GUIDE))[1])
    chances = extracted(turn_of("Holds?"), region, SimpleNamespace(rank=rank_holds))
    assert [text for text, chance in zip(region.texts, chances, strict=True) if chance] == ["Holds survive upgrades."]


def test_only_a_guessed_heading_lets_an_answer_run_on():
    note = "SYMPTOM\n\nThe server stops at night.\n\nRESOLUTION\n\nInstall the second fix pack.\n"
    for name, text in (("note.txt", note), ("note.md", note.replace("SYM", "## SYM").replace("RES", "## RES"))):
        region = Region.around(passages_of(document_of(text, name))[0])
        assert any("fix pack" in each for each in region.texts) == name.endswith(".txt")


def test_a_rival_with_other_figures_halves_the_confidence():
    def confidence(*texts):
        options = [Option(document_of(text, f"{at}.md").run(0, 0), None, 0.5) for at, text in enumerate(texts)]
        return decide({"holds": 1.0}, options, answerability=linear(holds=1.0), confidence=linear(holds=0.0)).confidence

    assert confidence("Parking costs $3 a day.", "Parking costs $4 a day.") == 0.25
    assert confidence("Parking costs $3 a day.", "Parking costs $3 a day.", "Lunch costs $9.") == 0.5


def test_an_answer_neither_opens_with_a_caveat_nor_ends_on_a_heading():
    assert not any(answer.startswith("However") for answer in answers_near("27 days"))
    document = document_of(
        "SYMPTOM\n\nIt stops.\n\nCAUSE\n\nIt is old.\n\n2. Other faults\n\nNone are known.\n", "a.txt"
    )
    region = Region.around(passages_of(document)[0])
    assert region.texts[-1] == "It is old." and "CAUSE" not in [region.texts[last] for last in region.runs[1]]


def test_an_option_is_searched_for():
    library = Library([document_of("-k: keep files", "a.md"), document_of("-t: test files", "b.md")])
    assert library.match(turn_of("What does -t do?", library=library).importance).nonzero()[0].tolist() == [1]
