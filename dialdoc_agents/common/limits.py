"""What dialdoc refuses. Each limit is well above real use; docs/files.md and docs/serving.md list them."""

from dialdoc_agents.common.errors import require

FILE_BYTES = 100_000_000
UNPACKED_BYTES = 500_000_000  # of an office file or EPUB
PAGES = 5_000
DOCUMENT_CHARACTERS = 10_000_000
DOCUMENT_UNITS = 300_000
SOURCE_CHARACTERS = 25_000_000  # of plain text, Markdown or CSV, with its spacing and any embedded pictures
LINES = 500_000  # of the same
ELEMENTS = 1_000_000  # of HTML, or of an office file's XML
NESTING = 200  # of HTML elements
COLUMNS = 200  # of a table
FOLDER_FILES = 200_000
FOLDER_CHARACTERS = 500_000_000
TURN_CHARACTERS = 4_000
REQUEST_BYTES = 50_000  # other than an upload
CONVERSATIONS = 200  # live on the server; the one idle for longest makes way
CONVERSATION_TURNS = 1_000
UPLOADED_CHARACTERS = 30_000_000  # across the server's live conversations


def at_most(count: int, limit: int, what: str) -> None:
    """For a file's reader, whose caller adds the file's name."""
    require(count <= limit, f"it has over {limit:,} {what}. Split it into smaller files.")
