"""Reads a scanned page with RapidOCR, whose package holds its models."""

import ctypes
import io
import re
import sys
import typing
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

import pypdfium2
from pypdfium2 import raw

HOW_TO_INSTALL = 'For OCR, run this in dialdoc\'s folder: pip install ".[ocr]"'
_STAMP = 200  # characters: what a scanner or a filing system may print over a scan
_LONGEST_SIDE = 2_000  # pixels
_NO_LETTER = re.compile(r"[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")


def is_installed() -> bool:
    return bool(find_spec("rapidocr") and find_spec("onnxruntime"))


def is_needed(page: Any, source: pypdfium2.PdfPage) -> bool:
    """Whether the page is mostly a picture, has its letters drawn as shapes, or uses a font that names no letters."""
    text = "".join(item.text for item in page.text_items)
    if len(_NO_LETTER.findall(text)) > len(text) / 2:
        return True
    if len(text) > _STAMP:
        return False
    objects = list(source.get_objects())
    pictures = [each.get_bounds() for each in objects if each.type == raw.FPDF_PAGEOBJ_IMAGE]
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in pictures)
    in_body = any(0.15 < item.y / page.height < 0.85 for item in page.text_items)  # as on a cover or a slide
    return bool(pictures or len(objects) > 20) if not text else covered > page.width * page.height / 2 and not in_body


@cache
def _engine() -> Any:
    sys.modules.setdefault("typing.io", typing)  # gone from Python, and imported by the ANTLR that ParlAI pins
    import onnxruntime
    import rapidocr

    onnxruntime.disable_telemetry_events()
    models = str(Path(rapidocr.__file__).parent / "models")  # its default, which ParlAI's OmegaConf takes only as text
    return rapidocr.RapidOCR(params={"Global.log_level": "critical", "Global.model_root_dir": models})


def as_text_page(source: pypdfium2.PdfPage) -> bytes:
    """A PDF with each recognised line in its place, so that columns and tables are found as on any other page."""
    width, height = source.get_size()
    scale = _LONGEST_SIDE / max(width, height)
    found = _engine()(source.render(scale=scale).to_numpy())
    boxes = [] if found.txts is None else [(box.min(0) / scale, box.max(0) / scale) for box in found.boxes]
    usual = median([end[1] - start[1] for start, end in boxes] or [0])
    with pypdfium2.PdfDocument.new() as pdf:
        page = pdf.new_page(width, height)
        for ((left, top), (right, bottom)), text in zip(boxes, found.txts or (), strict=True):
            size = 0.8 * (usual if bottom - top < 1.35 * usual else bottom - top)  # boxes vary with their letters
            line = raw.FPDFPageObj_NewTextObj(pdf, b"Helvetica", size)
            letters = ctypes.create_string_buffer(f"{text}\0".encode("utf-16-le"))
            raw.FPDFText_SetText(line, ctypes.cast(letters, raw.FPDF_WIDESTRING))
            page.insert_obj(placed := pypdfium2.PdfObject(line, pdf=pdf))
            start, _, end, _ = placed.get_bounds()
            stretch = (right - left) / max(end - start, 1)
            placed.set_matrix(pypdfium2.PdfMatrix(stretch, 0, 0, 1, left, height - (top + bottom) / 2 - size / 3))
        page.gen_content()
        pdf.save(file := io.BytesIO())
    return file.getvalue()
