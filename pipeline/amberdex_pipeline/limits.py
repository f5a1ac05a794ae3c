"""The limits on input. `docs/sources.md` lists them."""

MIB = 1 << 20

CODE_BYTES = 2 * MIB
NOTE_BYTES = 16 * MIB
JSON_BYTES = 256 * MIB
JSON_LINES_BYTES = 16 << 30
LINE_CHARS = 64 * MIB
DOCUMENT_CHARS = 16 * MIB
FRONT_MATTER_CHARS = 64 << 10
NESTING = 200
FOLDER_DEPTH = 100

# A hit repeats these, so they bound the size of a response.
ID_CHARS = 1024
TITLE_CHARS = 300
TAG_CHARS = 128
TAGS = 64
LINKS = 1000

# The default of `max_commits`.
COMMITS = 1000
COMMIT_MESSAGE_CHARS = 64 << 10
# A commit of more files is linked to them, but not to their lines.
MARKED_FILES_A_COMMIT = 100
MARKED_LINES_A_FILE = 1000
MARKED_LINES_A_COMMIT = 5000
MARKS_A_COMMIT = 2048
MENTIONS = 250
ERROR_LINES = 4
ERRORS_A_CONVERSATION = 200
