"""Writes price lists and look-up questions about them, from templates. No public collection has enough tables.

python projects/benchmarks/catalogues.py OUT.json
"""

import json
import random
import sys
from pathlib import Path
from typing import Any

GOODS = {
    "Plumbing": ["ball valve", "elbow joint", "drain trap", "hose clamp", "mixer tap", "pipe cutter", "rubber washer"],
    "Lighting": ["desk lamp", "wall sconce", "floodlight", "dimmer switch", "ceiling rose", "lantern", "strip light"],
    "Camping": ["dome tent", "sleeping bag", "gas stove", "head torch", "folding stool", "water filter", "hammock"],
    "Office": ["stapler", "ring binder", "swivel chair", "paper shredder", "whiteboard", "label printer", "desk fan"],
    "Garden": ["spade", "hedge trimmer", "watering can", "wheelbarrow", "leaf rake", "seed tray", "compost bin"],
    "Cycling": ["inner tube", "brake pad", "saddle", "chain lock", "floor pump", "mudguard", "pannier"],
}
SIZES = ["mini", "small", "medium", "large", "heavy-duty"]
QUESTIONS = {
    "Price": ["How much is the {}?", "What does {} cost?", "What is the price of {}?", "price for {}"],
    "Weight": ["How heavy is the {}?", "What does the {} weigh?", "What is the weight of {}?"],
    "Warranty": ["How long is the warranty on {}?", "What warranty does the {} have?"],
    "Material": ["What is the {} made of?", "What material is {}?"],
}


def _row(rng: random.Random, code: str, name: str) -> dict[str, str]:
    return {
        "Part": "".join(str(rng.randrange(10)) if character == "#" else character for character in code),
        "Item": name.capitalize(),
        "Price": f"${rng.uniform(2, 300):.2f}",
        "Weight": f"{rng.randrange(20, 990)} g",
        "Warranty": f"{rng.choice([6, 12, 24, 36])} months",
        "Material": rng.choice(["Steel", "Brass", "Nylon", "Aluminium", "Oak", "Rubber"]),
    }


def catalogues() -> dict[str, Any]:
    rng, documents, questions = random.Random(0), {}, []
    for (kind, names), code in zip(
        GOODS.items(), ["PL-####", "L###X", "#####", "OF-###", "G####", "CY-##-###"], strict=True
    ):
        file, rows = f"{kind.lower()}.md", [_row(rng, code, f"{size} {name}") for name in names for size in SIZES]
        columns = ["Part", "Item", *rng.sample(list(QUESTIONS), 3)]
        table = [columns, ["---"] * len(columns), *([row[column] for column in columns] for row in rows)]
        lines = "\n".join(f"| {' | '.join(cells)} |" for cells in table)
        documents[file] = (
            f"# {kind} range\n\nThis list replaces all earlier ones.\n\n{lines}\n\nOrders ship in two days.\n"
        )
        for number, row in enumerate(rng.sample(rows, 30)):
            subject = row["Item"].lower() if number % 2 else rng.choice(["", "part "]) + row["Part"]
            text = rng.choice(QUESTIONS[rng.choice(columns[2:])]).format(subject)
            answer = "; ".join(f"{column}: {row[column]}" for column in columns)
            questions.append(
                {"id": f"{kind}-{number}", "history": [], "text": text, "documents": [file], "answers": [answer]}
            )
    return {"documents": documents, "questions": questions}


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(catalogues()), encoding="utf-8")
