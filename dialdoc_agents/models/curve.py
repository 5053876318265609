"""An ensemble's validation scores at each p, kept in its folder for reports."""

from collections.abc import Mapping
from pathlib import Path

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import expecting, read_versioned, write_versioned
from dialdoc_agents.models.ensemble import Mixture, best_mixture
from dialdoc_agents.models.manifest import Manifest, part_of

_FILE = "curve.json"


def write_curve(folder: Path, table: Mapping[Mixture, dict[str, float]], metric: str) -> None:
    """p is the first member's weight. With more than two members, the others have their best weights at each p."""
    points = []
    for rule, p in sorted({(mixture.rule, mixture.weights[0]) for mixture in table}):
        rivals = {m: scores for m, scores in table.items() if (m.rule, m.weights[0]) == (rule, p)}
        points.append({"rule": rule, "p": p, **table[best_mixture(rivals, metric)]})
    write_versioned(folder / _FILE, {"points": points})


def read_curve(model: Path) -> list[dict[str, object]]:
    """The points, each with its `rule`, `p`, `em`, `f1`, and whether it is the `chosen` one."""
    folder = part_of(model, "extractor")
    settings, path = Manifest.read(folder, "ensemble").settings, folder / _FILE
    require(path.exists(), f"{folder} has no {_FILE}. Train the ensemble again, with its member folders as --members.")
    content = read_versioned(path)
    with expecting(path, "a curve"):
        return [
            {"rule": str(point["rule"]), **{key: float(point[key]) for key in ("p", "em", "f1")}}
            | {"chosen": (point["rule"], point["p"]) == (settings["rule"], settings["weights"][0])}
            for point in content["points"]
        ]
