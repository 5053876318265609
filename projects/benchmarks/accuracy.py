"""EM and F1 of extractors on the validation split, with intervals, as a Markdown table.

    python projects/benchmarks/accuracy.py --data DOC2DIAL NAME=MODEL ... [--pairs "NAME - NAME" ...]

A paper reader also gets a row without post-processing, and a focused one a row for its shortlist alone.
MODEL may also be a file from `dialdoc predict`. A NAME that is given once for each of several seeds gets their mean.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, cycle
from pathlib import Path
from typing import Any

from dialdoc_agents.data.dialogue import Query, examples_of
from dialdoc_agents.data.doc2dial import Doc2Dial
from dialdoc_agents.data.scores.estimates import span_estimates
from dialdoc_agents.data.scores.submission import Submission
from dialdoc_agents.models.batching import batches
from dialdoc_agents.models.candidates import Extractor
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.focused.extractor import FocusedExtractor
from dialdoc_agents.models.folders import load_extractor
from dialdoc_agents.models.paper.extractor import PaperExtractor
from dialdoc_agents.review.report.slices import act_of
from dialdoc_agents.zoo.catalogue import locate


def shortlist_choice(reader: FocusedExtractor, query: Query) -> str:
    scored = reader.shortlist.score(query)
    best = scored.scores.argmax()
    return query.document.run(scored.runs.first[best], scored.runs.last[best]).text


def choices(extractor: Extractor, queries: Sequence[Query]) -> list[str]:
    return [ranking[0].span.text for batch in batches(queries) for ranking in extractor.rank(batch)]


def predictions(name: str, extractor: Extractor, queries: Sequence[Query]) -> dict[str, list[str]]:
    if isinstance(extractor, PaperExtractor):
        readings, found = extractor.read(queries), {}
        for label, on in ((f"{name}, raw", False), (name, True)):
            extractor.settings = replace(extractor.settings, expand=on, nearest=on, top_n=1)
            found[label] = [
                extractor.decode(q.document, r)[0].span.text for q, r in zip(queries, readings, strict=True)
            ]
        return found
    found = {name: choices(extractor, queries)}
    if isinstance(extractor, FocusedExtractor):
        return {f"{name}, shortlist": [shortlist_choice(extractor, query) for query in queries]} | found
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--data", required=True)
    parser.add_argument("--pairs", nargs="+", default=[], help="rows to compare, by a paired bootstrap")
    parser.add_argument("--unquantised", action="store_true", help="also run each model on torch, and compare")
    args = parser.parse_args()
    data = Doc2Dial(args.data)
    examples, trained_on = examples_of(data.dialogues("validation")), {d.document for d in data.dialogues("train")}
    seen = [example.query.document in trained_on for example in examples]

    parts = {
        "on seen documents": seen,
        "on unseen ones": [not is_seen for is_seen in seen],
        "after a yes or no": [act_of(example) in ("says yes", "says no") for example in examples],
    }
    parts = {name: inside for name, inside in parts.items() if any(inside)}

    hardware, queries = Hardware.detect(), [example.query for example in examples]
    rows: dict[str, list[str]] = defaultdict(list)  # one seed after another
    for name, model in (pair.split("=", 1) for pair in args.models):
        if Path(model).is_file():
            rows[name] += Submission.read(Path(model)).aligned(examples)
            continue
        for label, spans in predictions(name, load_extractor(locate(model), hardware), queries).items():
            rows[label] += spans
        if args.unquantised:
            rows[f"{name}, unquantised"] += choices(
                load_extractor(locate(model), replace(hardware, int8=False)), queries
            )
            args.pairs.append(f"{name} - {name}, unquantised")

    titles = ["system", "EM", "F1", *(f"EM, {sum(inside)} turns {name}" for name, inside in parts.items())]
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    for label in dict.fromkeys([*rows, *args.pairs]):
        systems = [rows[name] for name in label.split(" - ")]
        columns: list[Any] = [examples * (len(systems[0]) // len(examples)), *systems]
        cells = list(span_estimates(*columns).values())
        for inside in parts.values():
            cells.append(span_estimates(*(list(compress(column, cycle(inside))) for column in columns))["EM"])
        print(f"| {label} | {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    main()
