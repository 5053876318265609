"""Checked downloads, and the official Doc2Dial archive."""

import hashlib
import shutil
import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import requests
from tqdm import tqdm

from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.common.storage import cache_folder, locked, remove_scratch, scratch_beside, writing, writing_folder

URLS = (
    "https://raw.githubusercontent.com/doc2dial/doc2dial.github.io/30fa02bacefca711cc4503f118cc50365225e9b9"
    "/file/doc2dial_v1.0.1.zip",
    "https://doc2dial.github.io/file/doc2dial_v1.0.1.zip",
)
SHA256 = "94499fa5259f69018d2458cb948552e7a05f424711a95a562bb9e816a515dc23"


def download(url: str, sha256: str, path: Path) -> None:
    """`path` appears only once the whole file has arrived and matches its checksum."""
    digest = hashlib.sha256()
    try:
        with requests.get(url, stream=True, timeout=30) as response, writing(path) as draft:
            response.raise_for_status()
            size = int(response.headers.get("Content-Length", 0)) or None
            with draft.open("wb") as file, tqdm(desc=path.name, total=size, unit="B", unit_scale=True) as progress:
                for chunk in response.iter_content(1 << 16):
                    digest.update(chunk)
                    progress.update(file.write(chunk))
            require(digest.hexdigest() == sha256, f"{url} has SHA-256 {digest.hexdigest()}, but must have {sha256}.")
    except requests.RequestException as error:
        raise DialdocError(f"Can't download {url}: {error}") from error


def official_doc2dial(parent: Path | None = None) -> Path:
    return fetch_doc2dial(URLS, SHA256, (parent or cache_folder()) / "doc2dial_v1.0.1")


def fetch_doc2dial(urls: Sequence[str], sha256: str, folder: Path) -> Path:
    """Unpack the archive's JSON files into `folder` from the first mirror that works, unless it is already there."""
    if folder.is_dir():
        return folder
    with locked(Path(f"{folder}.lock")):
        if folder.is_dir():
            return folder
        remove_scratch(folder)
        failures = []
        for url in urls:
            with scratch_beside(folder) as scratch:
                try:
                    download(url, sha256, scratch / "doc2dial.zip")
                except DialdocError as error:
                    failures.append(f"  {error}")
                    continue
                _unpack_json(scratch / "doc2dial.zip", folder)
                return folder
    raise DialdocError(
        "\n".join(["Doc2Dial could not be downloaded:", *failures])
        + f"\nGet {urls[0]} some other way, unzip it, and name its folder with "
        "--doc2dial-path (for parlai) or --data (for dialdoc)."
    )


def _unpack_json(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as zipped, writing_folder(folder) as draft:
        for member in zipped.namelist():
            name = PurePosixPath(member).name  # folders inside the archive are ignored
            if name.startswith("doc2dial_") and name.endswith(".json"):
                with zipped.open(member) as source, (draft / name).open("wb") as target:
                    shutil.copyfileobj(source, target)
