"""One conversation of a database or an export, where messages have no lines."""

from collections.abc import Iterator

from amberdex_pipeline.formats.document import Conversation, Document
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.transcripts.transcript import Transcript
from amberdex_pipeline.sources.directories import Workplace


class StoredChat(Transcript):
    def __init__(self, file: SourceFile, conversation: Conversation, *, archived: bool = False) -> None:
        file.turn_to(conversation)
        super().__init__(file)
        self.bookmark.is_usable = False
        self.subagent, self.archived = conversation.delegated, archived

    def message(
        self, key: object, role: str, text: str, line: int = 0, replayed_as: object = None
    ) -> Iterator[Document]:
        return super().message(key, role, text, line, self._original(key, replayed_as))

    def failure(
        self, key: object, output: str, line: int = 0, command: str = "", replayed_as: object = None
    ) -> Iterator[Document]:
        return super().failure(key, output, line, command, self._original(key, replayed_as))

    def _original(self, key: object, replayed_as: object) -> object:
        """Without `replayed_as`, no message of another conversation counts as a copy of this one."""
        return replayed_as if replayed_as and replayed_as != key else (self.conversation.session, key)


def whole(session: str, title: str | None, directory: str | None = None) -> Conversation:
    return Conversation(session, title=title, is_whole=True, workplace=Workplace(directory or ""))
