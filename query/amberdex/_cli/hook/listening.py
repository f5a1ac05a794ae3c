"""A live server's end of the channel: it answers hooks from its own index, which it keeps warm."""

import os
import signal
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from amberdex._cli.hook import channel
from amberdex._cli.hook.answering import from_the_index
from amberdex._cli.opening import seen_from
from amberdex._core.atomic import replacing
from amberdex._core.errors import AmberdexError
from amberdex._core.format.notes import LOCAL_FOLDER
from amberdex._index import Index

_TICK_SECONDS = 0.5
_SILENT_HOOK_SECONDS = 5

# The server's locations as they are now, and the index that they open as.
Served = Callable[[], tuple[list[str], Index]]


@contextmanager
def answering_hooks(served: Served) -> Iterator[None]:
    if not channel.HAS_CHANNEL:
        yield
        return
    listener = _Listener(served)

    def close_and_end(number: int, frame: object) -> None:
        listener.close()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, close_and_end)
    # No daemon, since Python would abort if it ended while that is inside the model.
    threading.Thread(target=listener.tend).start()
    try:
        yield
    finally:
        listener.close()


class _Listener:
    def __init__(self, served: Served) -> None:
        self._served = served
        self._folder: Path | None = None
        self._pointer: Path | None = None
        self._closed = threading.Event()
        # A signal may come while the server is closing.
        self._lock = threading.RLock()

    def tend(self) -> None:
        """Hooks are invited only once the index is warm, as until then their own process is as quick."""
        warm_build = None
        while not self._closed.is_set():
            with suppress(AmberdexError, OSError):  # the builder and the tools say what is wrong with the index
                locations, index = self._served()
                if warm_build != (warm_build := index.build_id):
                    index._warm_up()
                with self._lock:
                    if not self._closed.is_set():
                        self._stay_reachable(Path(locations[0]))
            self._closed.wait(_TICK_SECONDS)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._withdraw()

    def _stay_reachable(self, index: Path) -> None:
        """`git clean` takes the pointer, a move its place, and the system may clear its temporary files."""
        if not self._folder or not (self._folder / channel.SOCKET).exists():
            self._withdraw()
            self._folder = self._listen()
        name = self._folder.name.replace(channel.FOLDER_PREFIX, channel.POINTER_PREFIX)
        self._pointer = index / LOCAL_FOLDER / name
        if not self._pointer.exists():
            for _ in channel.connections(index):  # which clears away the dead
                pass
            with replacing(self._pointer, durable=False) as stream:
                stream.write(os.fsencode(self._folder))

    def _withdraw(self) -> None:
        if self._pointer:
            with suppress(OSError):
                self._pointer.unlink()
        if self._folder:
            channel.remove_folder(self._folder)

    def _listen(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix=channel.FOLDER_PREFIX)).absolute()
        try:
            listening = socket.create_server(str(folder / channel.SOCKET), family=socket.AF_UNIX)
        except OSError:  # its path is too long, or a sandbox allows no socket
            channel.remove_folder(folder)
            self._closed.set()
            raise
        threading.Thread(target=self._accept, args=[listening], daemon=True).start()
        return folder

    def _accept(self, listening: socket.socket) -> None:
        with suppress(OSError, RuntimeError), listening:
            while not self._closed.is_set():
                threading.Thread(target=self._answer, args=[listening.accept()[0]], daemon=False).start()

    def _answer(self, connection: socket.socket) -> None:
        """A hook that gets no reply does the work itself, and reports the fault where its user will see it."""
        with suppress(Exception), connection, connection.makefile("rb") as lines:
            connection.settimeout(_SILENT_HOOK_SECONDS)
            locations, index = self._served()
            connection.sendall(channel.identity(locations))
            request = channel.Request.from_line(lines.readline())
            reply = from_the_index(seen_from(Path(request.event.cwd), index, locations), request)
            connection.sendall(channel.line_of(reply))
