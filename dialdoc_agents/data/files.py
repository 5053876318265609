"""Which of a folder's files are a Doc2Dial data set."""

from pathlib import Path


def data_files(folder: Path) -> list[Path]:
    return sorted(folder.expanduser().glob("doc2dial_d*.json"))
