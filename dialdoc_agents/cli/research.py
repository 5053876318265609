"""Verbs for work on a data set."""

import argparse
import sys
from pathlib import Path
from typing import Any

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import check_output
from dialdoc_agents.data.dialogue import Example, examples_of
from dialdoc_agents.data.doc2dial import Doc2Dial
from dialdoc_agents.data.files import data_files
from dialdoc_agents.zoo.catalogue import DEFAULT_MODEL, locate


def _data(args: argparse.Namespace) -> Path:
    from dialdoc_agents.data.download import official_doc2dial

    return args.data or official_doc2dial()


def _examples(args: argparse.Namespace) -> list[Example]:
    return examples_of(Doc2Dial(_data(args)).dialogues("validation" if args.split == "valid" else args.split))


def _predict(args: argparse.Namespace) -> None:
    examples = _examples(args)
    check_output(args.out, *data_files(_data(args)))

    from dialdoc_agents.review.predict import write_submission

    score_seen = args.score_seen or args.split == "train"
    scores = write_submission(args.model, examples, args.out, subtask=args.subtask, score_seen=score_seen)
    print(f"Wrote {len(examples)} predictions to {args.out}.")
    if scores.seen:
        fate = "they are scored too" if score_seen else "they are left out of the scores. --score-seen scores them"
        print(f"The model was trained on {scores.seen} of these turns, and {fate}.")
    for name, estimate in scores.estimates.items():
        print(f"{name}: {estimate}")


def _report(args: argparse.Namespace) -> None:
    from dialdoc_agents.review.report.page import write_report

    check_output(args.out, *data_files(_data(args)), *args.predictions, *filter(None, [args.ensemble]))
    write_report(_examples(args), args.predictions, args.ensemble, args.out)
    print(f"Wrote {args.out}.")


def _augment(args: argparse.Namespace) -> None:
    from dialdoc_agents.models.translators import TRANSLATORS
    from dialdoc_agents.training.augmenting import augment

    outcomes = augment(Doc2Dial(_data(args)), args.out, TRANSLATORS[args.translator](), seed=args.seed)
    for pivot, counts in outcomes.items():
        print(f"{pivot}: " + ", ".join(f"{count / counts.total():.0%} {name}" for name, count in counts.most_common()))


def _flows(args: argparse.Namespace) -> None:
    from dialdoc_agents.data.augment.flows import write_flows
    from dialdoc_agents.documents.folders import list_files, read_folder
    from dialdoc_agents.models.manifest import model_files
    from dialdoc_agents.training.flows.walk import generate, tagger_of

    require(args.dialogues > 0, f"--dialogues must be at least 1, not {args.dialogues}.")
    require(not (args.documents and args.data), "Give either --documents or --data.")
    inputs = list_files(args.documents, ()).files.values() if args.documents else data_files(_data(args))
    check_output(args.out, *inputs, *model_files(model := locate(args.model)))
    documents, skipped = read_folder(args.documents) if args.documents else (Doc2Dial(_data(args)).documents, [])
    for message in skipped:
        print(f"dialdoc: {message}", file=sys.stderr)
    dialogues = generate(documents, tagger_of(model), args.dialogues, args.seed)
    require(dialogues, "These documents have no sentence that a dialogue could be about.")
    write_flows(args.out, dialogues)
    print(f"Wrote {len(dialogues)} model-written dialogues, with {len(examples_of(dialogues))} turns, to {args.out}.")


def _run(args: argparse.Namespace) -> None:
    from dialdoc_agents.training.recipes import read_recipe, run_recipe
    from dialdoc_agents.training.seeds import for_seeds, summarise

    require(all("=" in pair for pair in args.set), "--set takes NAME=VALUE.")
    folders = {"data": str(_data(args).resolve()), "out": str(args.out.resolve())}
    stages = read_recipe(args.recipe, dict(pair.split("=", 1) for pair in args.set) | folders)
    repeated = for_seeds(stages, args.out.resolve(), args.seeds) if args.seeds else stages
    run_recipe(repeated, args.out)
    for spread in summarise(list(stages), repeated, args.out, args.seeds) if args.seeds else ():
        print(spread)


def add_verbs(verbs: Any) -> None:
    data = argparse.ArgumentParser(add_help=False)
    data.add_argument("--data", type=Path, help="a folder with Doc2Dial's JSON files; without it, they are downloaded")
    split = argparse.ArgumentParser(add_help=False, parents=[data])
    split.add_argument(
        "--split", default="validation", help="train, validation (the default), test, or any S of doc2dial_dial_S.json"
    )

    predict = verbs.add_parser("predict", parents=[split], help="write a shared-task submission file")
    predict.add_argument("--model", default=DEFAULT_MODEL, help="a model folder, or %(default)s")
    predict.add_argument("--out", type=Path, required=True, help="the JSON file to write")
    predict.add_argument("--subtask", type=int, choices=(1, 2), default=1, help="1: spans (the default); 2: replies")
    predict.add_argument("--score-seen", action="store_true", help="also score turns that the model was trained on")
    predict.set_defaults(verb=_predict)

    report = verbs.add_parser("report", parents=[split], help="analyse predictions in one HTML page")
    report.add_argument("predictions", nargs="+", type=Path, help="a submission file, and another to compare it with")
    report.add_argument("--ensemble", type=Path, help="an ensemble's folder, for the curve over p")
    report.add_argument("--out", type=Path, default=Path("report.html"), help="default %(default)s")
    report.set_defaults(verb=_report)

    augment = verbs.add_parser("augment", parents=[data], help="back-translate documents and training dialogues")
    augment.add_argument("--out", type=Path, required=True, help="the folder for the teacher's --augmentations")
    augment.add_argument("--translator", choices=("marian", "apertium"), default="marian")
    augment.add_argument("--seed", type=int, default=0, help="seeds the choice of synonyms")
    augment.set_defaults(verb=_augment)

    flows = verbs.add_parser("flows", parents=[data], help="generate training dialogues from documents alone")
    flows.add_argument("--documents", type=Path, metavar="PATH", help="your own file or folder, in place of Doc2Dial's")
    flows.add_argument("--out", type=Path, required=True, help="the file for the teacher's --flows")
    flows.add_argument("--dialogues", type=int, default=500, help="how many to write; default %(default)s")
    flows.add_argument("--model", default=DEFAULT_MODEL, help="finds the conditions and answers; default %(default)s")
    flows.add_argument("--seed", type=int, default=0, help="seeds the walks and their wording")
    flows.set_defaults(verb=_flows)

    run = verbs.add_parser("run", parents=[data], help="run a YAML recipe, skipping finished stages")
    run.add_argument("recipe", type=Path)
    run.add_argument("--out", type=Path, required=True, help="the folder for everything that it makes")
    run.add_argument("--set", nargs="+", action="extend", default=[], metavar="NAME=VALUE", help="recipe variables")
    run.add_argument("--seeds", nargs="+", type=int, help="train once with each, and report the mean and spread")
    run.set_defaults(verb=_run)
