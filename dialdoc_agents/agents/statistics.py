"""ParlAI's own count of a run's progress, which it writes unsafely and trusts when it starts."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from parlai.core.opt import Opt

from dialdoc_agents.agents.options import resumes
from dialdoc_agents.common.storage import write_json
from dialdoc_agents.training import ranks
from dialdoc_agents.training.run import Run


def _path(opt: Opt, *, of_checkpoint: bool) -> Path:
    return Path(f"{opt.get('model_file')}{'.checkpoint' * of_checkpoint}.trainstats")


def _read(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}


def batches_taken(opt: Opt) -> int:
    return int(_read(_path(opt, of_checkpoint=resumes(opt))).get("parleys", 0))


def align_statistics(opt: Opt, run: Run) -> None:
    """Make the file that ParlAI is about to read agree with the run. The history of its reports is kept."""
    files, position = [_path(opt, of_checkpoint=either) for either in (False, True)], run.position
    if ranks.rank() == 0 and position is None:
        for path in files:
            path.unlink(missing_ok=True)
    elif ranks.rank() == 0 and position:
        latest = max(map(_read, files), key=lambda content: content.get("train_steps", 0))
        reports = [report for report in latest.get("valid_reports", []) if report["train_steps"] <= position.steps]
        progress = {
            "parleys": position.steps * opt["update_freq"],
            "train_steps": position.steps,
            "train_time": position.seconds,
            "total_epochs": position.epochs,
            "valid_reports": reports,
            "best_valid": run.best,
        }
        write_json(_path(opt, of_checkpoint=resumes(opt)), latest | progress)
    ranks.gather(None)
