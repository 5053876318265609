"""Labelled questions about documents, from any of the files that people keep them in."""

import json
import lzma
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, cycle, groupby
from pathlib import Path
from typing import Any

from dialdoc_agents.chat.library import Library
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.common.storage import expecting
from dialdoc_agents.data.dialogue import Exchange, Utterance, examples_of
from dialdoc_agents.data.doc2dial import Doc2Dial
from dialdoc_agents.data.tables import read_exchanges
from dialdoc_agents.documents.document import Document
from dialdoc_agents.documents.reading import parse_document, read_bytes
from dialdoc_agents.documents.segment import split_sentences

_LIBRARY_SIZES = (1, 5, 1, 30, 1, 100)  # a SQuAD-style file is cut into libraries of as many articles, in turn
_SECTIONS = 5
_QUESTIONS_AN_ARTICLE = 16
_TABLE_WEIGHT = 0.4  # a quote points at the answer, and seldom shows how far it reaches
_SQUAD_WEIGHT = 0.4  # their questions were written to fit a paragraph, and look less like use


@dataclass(frozen=True, eq=False)
class Case:
    sources: tuple[str, ...]  # its collection, then any other that lent it a question
    id: str
    library: Library
    history: tuple[Utterance, ...]  # ends with the question
    answers: tuple[str, ...] = ()  # none, if the library has no answer
    documents: tuple[str, ...] = ()
    weight: float = 1.0
    span_weight: float = 1.0  # a further one, for learning how far an answer reaches
    is_variation: bool = False


def read_cases(path: Path, most: int) -> list[Case]:
    """A Doc2Dial folder's training turns, a table of exchanges, or a JSON file, which may be compressed with xz.

    `most` bounds what is drawn from Doc2Dial and from SQuAD-style files, which are large.
    """
    name = path.name.partition(".")[0]
    if path.is_dir():
        return _from_doc2dial(name, Doc2Dial(path), most)
    if ".json" not in path.suffixes:
        return list(_from_table(name, path))
    try:
        content = json.loads(lzma.decompress(read_bytes(path)) if path.suffix == ".xz" else read_bytes(path))
    except (ValueError, lzma.LZMAError) as error:
        raise DialdocError(f"{path} is not valid JSON: {error}") from error
    with expecting(path, "a collection of questions, or a SQuAD-style file"):
        cases = _from_squad(name, content["data"], most) if "data" in content else _from_collection(name, content)
        require(cases, "it has no questions.")
    return cases


def _parsed(name: str, text: str) -> Document:
    return parse_document(name, text.encode())


def _from_collection(name: str, content: dict[str, Any]) -> list[Case]:
    library = Library([_parsed(*item) for item in sorted(content["documents"].items()) if item[1].strip()])
    cases = []
    for raw in content["questions"]:
        history = (*(Utterance(turn["role"], turn["text"]) for turn in raw["history"]), Utterance("user", raw["text"]))
        cases.append(Case((name,), raw["id"], library, history, tuple(raw["answers"]), tuple(raw["documents"])))
    return cases


def _from_doc2dial(name: str, data: Doc2Dial, most: int) -> list[Case]:
    """As many turns from each domain, to be answered from among all the documents."""
    library = Library(data.documents)
    names = dict(zip(data.documents, library.names, strict=True))
    examples = examples_of(data.dialogues("train", drop_noisy=True))
    random.Random(0).shuffle(examples)
    domains = sorted({example.query.document.domain for example in examples})
    return [
        Case(
            (name,), example.id, library, example.query.history, (example.gold.text,), (names[example.query.document],)
        )
        for domain in domains
        for example in [each for each in examples if each.query.document.domain == domain][: most // len(domains)]
    ]


def _named_in(exchanges: Sequence[Exchange]) -> tuple[Document, ...]:
    return tuple(dict.fromkeys(exchange.document for exchange in exchanges if exchange.document))


def _from_table(name: str, path: Path) -> Iterator[Case]:
    """Each conversation is held about the documents that its rows name."""
    libraries: dict[tuple[Document, ...], Library] = {}
    rows = read_exchanges(path)
    for dialogue, group in groupby(rows, key=lambda exchange: exchange.dialogue):
        exchanges, history = list(group), tuple[Utterance, ...]()
        documents = _named_in(exchanges) or _named_in(rows)
        library = libraries[documents] = libraries.get(documents) or Library(documents)
        for exchange in exchanges:
            history += (Utterance("user", exchange.user),)
            case = Case((name,), f"{dialogue}_{len(history)}", library, history, span_weight=_TABLE_WEIGHT)
            yield (
                replace(case, answers=(exchange.span.text,), documents=(exchange.span.document.id,))
                if exchange.span
                else case
            )
            history += (Utterance("agent", exchange.agent),)


def _from_squad(name: str, articles: Sequence[dict[str, Any]], most: int) -> list[Case]:
    cases: list[Case] = []
    articles, start = random.Random(0).sample(articles, len(articles)), 0
    for size in cycle(_LIBRARY_SIZES):
        group, start = dict(enumerate(articles[start : start + size], start)), start + size
        if not group or len(cases) >= most:
            break
        # In libraries of middling size, articles are the sections of a few files, as in a handbook.
        files = {number: f"{number // _SECTIONS * _SECTIONS if 1 < size < 100 else number}.txt" for number in group}
        texts = {file: [_text_of(group[n]) for n in group if files[n] == file] for file in files.values()}
        library = Library([_parsed(file, "\n\n".join(sections)) for file, sections in texts.items()])
        for number, article in group.items():
            asked = [case for raw in article["paragraphs"] for case in _questions(name, library, files[number], raw)]
            cases += random.Random(number).sample(asked, min(len(asked), _QUESTIONS_AN_ARTICLE))
    return cases[:most]


def _is_conversation(paragraph: dict[str, Any]) -> bool:
    return any("orig_answer" in question for question in paragraph["qas"])


def _text_of(article: dict[str, Any]) -> str:
    """A conversation's title is its first question, so that is left out."""
    title = "" if _is_conversation(article["paragraphs"][0]) else article.get("title", "").replace("_", " ")
    texts = (paragraph["context"].removesuffix("CANNOTANSWER") for paragraph in article["paragraphs"])
    return "\n\n".join([title, *texts])


def _questions(name: str, library: Library, document: str, paragraph: dict[str, Any]) -> Iterator[Case]:
    """Answers grow to whole sentences, as the chat's do."""
    context, history = paragraph["context"], tuple[Utterance, ...]()
    edges = [0, *accumulate(map(len, split_sentences(context)))]
    for raw in paragraph["qas"]:
        given = [raw["orig_answer"]] if "orig_answer" in raw else raw["answers"]
        places = [(a["answer_start"], a["answer_start"] + len(a["text"])) for a in given if a["text"] != "CANNOTANSWER"]
        answers = dict.fromkeys(
            context[max(e for e in edges if e <= start) : min((e for e in edges if e >= end), default=None)]
            for start, end in places
        )
        history = (*history[: len(history) * _is_conversation(paragraph)], Utterance("user", raw["question"]))
        yield Case(
            (name,), str(raw["id"]), library, history, tuple(answers), (document,) * bool(answers), _SQUAD_WEIGHT
        )
        history += (Utterance("agent", next(iter(answers), "")),)
