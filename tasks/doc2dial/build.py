"""Finds the data set: a folder that the user names, or the official archive."""

from pathlib import Path

from parlai.core.opt import Opt

from dialdoc_agents.data.download import official_doc2dial


def build(opt: Opt) -> Path:
    if opt.get("doc2dial_path"):
        return Path(opt["doc2dial_path"])
    datapath = Path(opt["datapath"])
    in_site_packages = datapath == Path(opt.get("parlai_home", "")) / "data"  # ParlAI's default
    return official_doc2dial(None if in_site_packages else datapath)
