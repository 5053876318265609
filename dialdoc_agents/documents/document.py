"""A document, its units, and spans of it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import accumulate, pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any
from weakref import finalize, ref

from dialdoc_agents.common.errors import require
from dialdoc_agents.documents.segment import LONGEST_UNIT, SENTENCE_END
from dialdoc_agents.documents.structure import Block, Kind, inferred_blocks


@dataclass(frozen=True)
class Document:
    """Text cut into consecutive units: clauses, headings and list items."""

    id: str
    text: str = field(repr=False)
    starts: tuple[int, ...] = field(repr=False, hash=False)
    ends: tuple[int, ...] = field(repr=False, hash=False)
    domain: str = ""
    pages: tuple[int, ...] = field(default=(), repr=False, hash=False)  # of each unit, if it came from a PDF
    blocks: tuple[Block, ...] = field(default=(), repr=False, hash=False)  # inferred from the units, if not given
    notes: tuple[str, ...] = field(default=(), repr=False, hash=False)  # what of the file could not be read

    def __post_init__(self) -> None:
        require(self.text.strip(), f"Document {self.id!r} is empty or holds only white space.")
        require(self.starts, f"Document {self.id!r} has no units.")
        edges = [0, *(edge for unit in zip(self.starts, self.ends, strict=True) for edge in unit), len(self.text)]
        require(
            all(before <= after for before, after in pairwise(edges)),
            f"The units of document {self.id!r} must lie inside its text and must not overlap.",
        )
        if not self.blocks:
            object.__setattr__(self, "blocks", inferred_blocks(self.units()))

    def as_json(self) -> dict[str, Any]:
        """Each block's fields are left out where they have their defaults."""
        blocks = [
            {key: value for key in Block.__slots__ if (value := getattr(b, key)) or key in ("first", "last")}
            for b in self.blocks
        ]
        return {each.name: getattr(self, each.name) for each in fields(self)} | {"blocks": blocks}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Document:
        blocks = [Block(**_tuples(block | {"kind": Kind(block["kind"])})) for block in content.get("blocks", ())]
        return cls(**_tuples(content | {"blocks": blocks}))

    @staticmethod
    def read(path: str | Path) -> Document:
        """Read a file in any of the formats that docs/files.md lists."""
        from dialdoc_agents.documents.reading import read_document  # which builds on this module

        return read_document(Path(path).expanduser())

    @classmethod
    def from_units(cls, id: str, units: Iterable[str], domain: str = "", **others: Any) -> Document:
        texts = list(units)
        edges = (0, *accumulate(map(len, texts)))
        return cls(id, "".join(texts), edges[:-1], edges[1:], domain, **others)

    def __len__(self) -> int:
        return len(self.starts)

    def unit(self, index: int) -> str:
        return self.text[self.starts[index] : self.ends[index]]

    def units(self) -> list[str]:
        return [self.unit(index) for index in range(len(self))]

    def is_heading(self, index: int) -> bool:
        return self.block(index).kind is Kind.HEADING

    def block(self, index: int) -> Block:
        """The block that a unit is in."""
        return self.blocks[bisect_left(self.blocks, index, key=attrgetter("last"))]

    def heading_path(self, index: int) -> tuple[str, ...]:
        """The headings that a unit is under, outermost first. A heading is under itself."""
        above = bisect_right(self.headings, index)
        return self._paths[above - 1] if above else ()

    @cached_property
    def _paths(self) -> list[tuple[str, ...]]:
        paths, open_headings = [], dict[int, str]()
        for block in map(self.block, self.headings):
            open_headings = {level: text for level, text in open_headings.items() if level < block.level}
            open_headings[block.level] = self.run(block.first, block.last).text.strip()
            paths.append(tuple(open_headings.values()))
        return paths

    @cached_property
    def headings(self) -> list[int]:
        return [block.first for block in self.blocks if block.kind is Kind.HEADING]

    @cached_property
    def sentences(self) -> list[tuple[int, int]]:
        """The first and last unit of each sentence. A heading, row or piece of code is one, unless it is very long."""
        sentences = []
        for block in self.blocks:
            first = block.first
            for unit in range(block.first, block.last):
                full = self.ends[unit + 1] - self.starts[first] > LONGEST_UNIT
                if full or SENTENCE_END.search(self.unit(unit)[-20:]):
                    sentences.append((first, unit))
                    first = unit + 1
            sentences.append((first, block.last))
        return sentences

    def run(self, first: int, last: int) -> Span:
        """The span from the start of unit `first` to the end of unit `last`."""
        return Span(self, self.starts[first], self.ends[last])


def _tuples(content: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in content.items()}


@dataclass(frozen=True)
class Span:
    """Character offsets into one document."""

    document: Document
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]

    @property
    def units(self) -> tuple[int, int]:
        """The first and last unit that the span touches; one in a gap belongs to the next unit."""
        first = min(bisect_right(self.document.ends, self.start), len(self.document) - 1)
        return first, max(first, bisect_left(self.document.starts, self.end) - 1)

    @property
    def heading(self) -> str:
        """The nearest one above, if any."""
        above = bisect_right(self.document.headings, self.units[0])
        return self.document.unit(self.document.headings[above - 1]).strip() if above else ""

    @property
    def page(self) -> int | None:
        return self.document.pages[self.units[0]] if self.document.pages else None

    def stripped(self) -> Span:
        start = self.end - len(self.text.lstrip())
        return Span(self.document, start, start + len(self.text.strip()))


class PerDocument[T]:
    """Computes a value once for each document, and forgets it with the document, which it must not refer to.

    Documents are told apart by identity, since comparing two equal ones takes as long as they are.
    """

    def __init__(self, compute: Callable[[Document], T]) -> None:
        self._compute = compute
        self._values: dict[int, T] = {}

    def __call__(self, document: Document) -> T:
        key = id(document)
        if key not in self._values:
            self._values.setdefault(key, self._compute(document))  # if two threads compute it, both get the first
            finalize(document, _forget, ref(self), key).atexit = False
        return self._values[key]


def _forget(owner: ref[PerDocument[Any]], key: int) -> None:
    if cache := owner():
        cache._values.pop(key, None)
