"""Opens the ZIP archive that an office file or e-book is."""

import io
import posixpath
import re
import zipfile
import zlib
from urllib.parse import unquote
from xml.etree import ElementTree

from dialdoc_agents.common import limits
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.documents.readers.encoding import decode

_MARKUP = re.compile(r"\.(?:xml|rels|opf|x?html?)$|^mimetype$", re.IGNORECASE)


def markup_in(content: bytes) -> dict[str, bytes]:
    """Its files, by name, without the pictures and other media."""
    is_old_kind = content.startswith(b"\xd0\xcf\x11\xe0")
    require(not is_old_kind, "it is encrypted, or is in an older Office format. Save a copy without a password.")
    files, elements = {}, 0
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            limits.at_most(sum(part.file_size for part in archive.infolist()), limits.UNPACKED_BYTES, "bytes unpacked")
            for name in filter(_MARKUP.search, archive.namelist()):
                chunks = []
                with archive.open(name) as part:
                    while chunk := part.read(1 << 20):
                        elements += chunk.count(b"<") - chunk.count(b"</")
                        limits.at_most(elements, limits.ELEMENTS, "elements")
                        chunks.append(chunk)
                files[name] = b"".join(chunks)
    except DialdocError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise DialdocError(f"it is damaged, or is not what its name says: {error}") from error
    return files


def chapters(content: bytes) -> list[str]:
    """The HTML of an EPUB, in reading order."""
    files = markup_in(content)
    require(not re.search(rb'URI="[^"]*html?"', files.get("META-INF/encryption.xml", b"")), "it is encrypted.")
    try:
        root = ElementTree.fromstring(files["META-INF/container.xml"]).findall(".//{*}rootfile")[0].attrib["full-path"]
        package = ElementTree.fromstring(files[root])
        places = {item.get("id"): unquote(item.get("href", "")) for item in package.findall(".//{*}item")}
        spine = (places[item.get("idref")] for item in package.findall(".//{*}itemref"))
        names = (posixpath.normpath(posixpath.join(posixpath.dirname(root), place)) for place in spine)
        return [decode(files[name], html=True) for name in dict.fromkeys(names) if _MARKUP.search(name)]
    except (LookupError, ElementTree.ParseError) as error:
        raise DialdocError(f"it is damaged, or is not an EPUB: {error}") from error
