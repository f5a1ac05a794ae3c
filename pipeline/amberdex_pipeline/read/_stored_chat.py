"""One conversation of a database or an export, where messages have no lines."""

from collections.abc import Iterator

from amberdex_pipeline.document import Conversation, Document, Workplace
from amberdex_pipeline.read._file import SourceFile
from amberdex_pipeline.read._transcript import Transcript


class StoredChat(Transcript):
    def __init__(self, file: SourceFile, conversation: Conversation, *, archived: bool = False) -> None:
        file.turn_to(conversation)
        super().__init__(file)
        self.bookmark.is_usable = False
        self.subagent, self.archived = conversation.delegated, archived

    def message(
        self, key: object, role: str, text: str, line: int = 0, replayed_as: object = None
    ) -> Iterator[Document]:
        """Without `replayed_as`, no message of another conversation counts as a copy of this one."""
        original = replayed_as if replayed_as and replayed_as != key else (self.conversation.session, key)
        return map(_without_line, super().message(key, role, text, line, original))

    def failed_command(self, key: str, output: str) -> Iterator[Document]:
        return map(_without_line, self.failure(key, output, 0))


def _without_line(document: Document) -> Document:
    document.line = None
    return document


def whole(session: str, title: str | None, directory: str | None = None) -> Conversation:
    return Conversation(session, title=title, is_whole=True, workplace=Workplace(directory or ""))
