"""What dialdoc refuses. Each limit is well above real use; docs/documents.md lists them."""

FILE_BYTES = 100_000_000
UNPACKED_BYTES = 500_000_000  # of a DOCX
PAGES = 5_000
DOCUMENT_CHARACTERS = 10_000_000
NESTING = 200  # of HTML elements
FOLDER_FILES = 10_000
TURN_CHARACTERS = 4_000
REQUEST_BYTES = 50_000  # other than an upload
CONVERSATIONS = 200  # live on the server; the one idle for longest makes way
CONVERSATION_TURNS = 1_000
UPLOADED_CHARACTERS = 30_000_000  # across the server's live conversations
