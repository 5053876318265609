"""Finds the data set: a folder that the user names, or the official archive."""

from pathlib import Path

from parlai.core.opt import Opt

from dialdoc_agents.corpus.download import fetch_doc2dial
from dialdoc_agents.storage import cache_folder

URLS = (
    "https://raw.githubusercontent.com/doc2dial/doc2dial.github.io/30fa02bacefca711cc4503f118cc50365225e9b9"
    "/file/doc2dial_v1.0.1.zip",
    "https://doc2dial.github.io/file/doc2dial_v1.0.1.zip",
)
SHA256 = "94499fa5259f69018d2458cb948552e7a05f424711a95a562bb9e816a515dc23"


def build(opt: Opt) -> Path:
    if opt.get("doc2dial_path"):
        return Path(opt["doc2dial_path"])
    datapath = Path(opt["datapath"])
    in_site_packages = datapath == Path(opt.get("parlai_home", "")) / "data"  # ParlAI's default
    return fetch_doc2dial(URLS, SHA256, (cache_folder() if in_site_packages else datapath) / "doc2dial_v1.0.1")
