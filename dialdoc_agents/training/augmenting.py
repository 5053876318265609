"""Back-translates a data set. Finished batches are kept, so that a killed run goes on where it stopped."""

import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import locked, read_json, read_versioned, remove_scratch, write_json, write_versioned
from dialdoc_agents.data.augment import store
from dialdoc_agents.data.augment.rewrite import Rewriter, pieces, words
from dialdoc_agents.data.augment.synonyms import load_wordnet
from dialdoc_agents.data.doc2dial import Doc2Dial
from dialdoc_agents.models.batching import batches
from dialdoc_agents.models.translators import Translator

BATCH = 2000


def augment(data: Doc2Dial, folder: Path, translator: Translator, *, seed: int = 0) -> dict[str, Counter[str]]:
    """Returns, for each pivot, how many sentences were translated, given synonyms, or left unchanged."""
    dialogues = data.dialogues("train", drop_noisy=True)
    description = {
        "data": store.fingerprint(data.documents, dialogues),
        "translator": translator.name,
        "pivots": list(translator.pivots),
        "seed": seed,
    }
    with locked(folder / ".lock"):
        work, finished = folder / ".unfinished", folder / store.MANIFEST_FILE
        for path in (finished, work / "run.json"):
            require(
                not path.exists() or description.items() <= read_versioned(path).items(),
                f"{folder} holds augmentations from other data, or another translator or seed. Use a new --out.",
            )
        if not finished.exists():
            require(
                (work / "run.json").exists() or not (folder / store.TEXTS_FILE).exists(),
                f"{folder} already has a {store.TEXTS_FILE} that is no augmentation. Use a new --out.",
            )
            load_wordnet()
            write_versioned(work / "run.json", description)
            remove_scratch(folder / store.TEXTS_FILE)
            rows = list(store.rows(data.documents, dialogues))
            outcomes: dict[str, Counter[str]] = {}
            rewritten = _rewrite(rows, translator, seed, work, outcomes)
            store.write_augmentations(folder, rewritten, description | {"outcomes": outcomes})
        store.Versions(data.documents, dialogues, folder)  # which refuses texts that were since deleted or edited
        shutil.rmtree(work, ignore_errors=True)
        return {pivot: Counter(counts) for pivot, counts in read_versioned(finished)["outcomes"].items()}


def _rewrite(
    rows: list[list[str]], translator: Translator, seed: int, work: Path, outcomes: dict[str, Counter[str]]
) -> Iterator[list[str]]:
    sources = sorted({piece.source for row in rows for text in row for piece in pieces(text) if piece.body})
    vocabulary = {word for source in sources for word in words(source)}
    for pivot, (there, back) in translator.pivots.items():
        translations: dict[str, str] = {}
        for number, batch in enumerate(tqdm(batches(sources, BATCH), f"Through {pivot}", unit="batch")):
            path = work / f"{pivot}-{number}.json"
            if not path.exists():
                write_json(path, translator.translate(back, translator.translate(there, batch)))
            translations.update(zip(batch, read_json(path), strict=True))
        rewrite = Rewriter(translations, vocabulary, f"{seed}/{pivot}")
        outcomes[pivot] = rewrite.outcomes
        yield from ([rewrite(text) for text in row] for row in rows)
