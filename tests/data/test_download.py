import hashlib
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from parlai.tasks.doc2dial import build

from dialdoc_agents import cli
from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.common.storage import cache_folder
from dialdoc_agents.data import download
from dialdoc_agents.data.doc2dial import SAMPLE, Doc2Dial
from dialdoc_agents.data.download import fetch_doc2dial


def publish(folder, prefix=""):
    with zipfile.ZipFile(folder / "data.zip", "w") as archive:
        for path in SAMPLE.glob("*.json"):
            archive.writestr(prefix + path.name, path.read_bytes())
    return hashlib.sha256((folder / "data.zip").read_bytes()).hexdigest()


@pytest.mark.parametrize("prefix", ["", "doc2dial/v1.0.1/", "../../"])
def test_downloads_once_from_the_first_mirror_that_works(server, tmp_path, prefix):
    served, url = server
    arguments = [f"{url}/gone.zip", f"{url}/data.zip"], publish(served, prefix), tmp_path / "cache/data"
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: fetch_doc2dial(*arguments), range(2)))
    (served / "data.zip").unlink()
    assert len(Doc2Dial(fetch_doc2dial(*arguments)).documents) == 4
    assert {path.parent for path in tmp_path.rglob("*.json")} == {tmp_path / "cache/data"}


def test_a_cut_off_download_leaves_nothing_and_says_what_to_do(server, tmp_path):
    served, url = server
    digest = publish(served)
    (served / "data.zip").write_bytes((served / "data.zip").read_bytes()[:-100])
    with pytest.raises(DialdocError, match=r"(?s)SHA-256.*--doc2dial-path"):
        fetch_doc2dial([f"{url}/data.zip"], digest, tmp_path / "cache/data")
    assert [path for path in (tmp_path / "cache").iterdir() if path.suffix != ".lock"] == []


def test_the_task_downloads_to_the_cache_unless_a_datapath_is_chosen(server, tmp_path, monkeypatch):
    served, url = server
    monkeypatch.setattr(download, "URLS", [f"{url}/data.zip"])
    monkeypatch.setattr(download, "SHA256", publish(served))
    assert build.build({"parlai_home": str(tmp_path), "datapath": str(tmp_path / "data")}).parent == cache_folder()
    assert build.build({"parlai_home": str(tmp_path), "datapath": str(tmp_path / "mine")}).parent == tmp_path / "mine"


def test_the_dialdoc_command_downloads_too(server, models, tmp_path, monkeypatch, capsys):
    served, url = server
    monkeypatch.setenv("DIALDOC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(download, "URLS", [f"{url}/data.zip"])
    monkeypatch.setattr(download, "SHA256", publish(served))
    assert cli.main(["predict", "--model", str(models["paper"]), "--out", str(tmp_path / "out.json")]) == 0
    assert "Wrote 8 predictions" in capsys.readouterr().out
