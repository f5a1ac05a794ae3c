"""The limits on input. `docs/sources.md` lists them."""

MIB = 1 << 20

CODE_BYTES = 2 * MIB
NOTE_BYTES = 16 * MIB
JSON_BYTES = 256 * MIB
JSON_LINES_BYTES = 16 << 30
EXPORT_BYTES = 16 << 30
TEAM_INDEX_BYTES = 2 << 30
CONVERSATION_CHARS = 64 * MIB
ZIP_RATIO = 200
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

MEMORY_CHARS = 4000
# Each of its tags, its paths and the ids that it supersedes.
MEMORY_ITEMS = 20

# A transcript in git's objects, which is read in memory.
RECORDED_BYTES = 1024 * MIB
# The default of `max_commits`.
COMMITS = 1000
COMMIT_MESSAGE_CHARS = 64 << 10
# A commit of more files is linked to them, but not to their lines.
MARKED_FILES_A_COMMIT = 250
MARKED_LINES_A_FILE = 1000
MARKED_LINES_A_COMMIT = 5000
MARKS_A_COMMIT = 2048
MENTIONS = 250
ERRORS_A_CONVERSATION = 200
COMMAND_CHARS = 400
COMMANDS_A_CONVERSATION = 200
