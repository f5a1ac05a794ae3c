"""What release 1.1 kept in an index's folder moves to the project's record and kept conversations, on first use."""

import json
import shutil
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from amberdex._core.errors import InvalidRequest
from amberdex._core.format.manifest import SegmentEntry
from amberdex._core.format.notes import CACHE_FILE, LOCAL_FOLDER, shown
from amberdex._core.format.vocabulary import Trait, to_milliseconds
from amberdex_pipeline.common.cache import Cache
from amberdex_pipeline.config.settings import Added, Selection, Store
from amberdex_pipeline.index.folder import IndexFolder, open_for_writing
from amberdex_pipeline.project import kept
from amberdex_pipeline.project.kept import Thread
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.project.record import Removal, locked

_STATE = "state.json"
_HISTORY = "history/sessions"
_SEAL = b'{"crc32": "%08x", "record": %b}'
_WAIT_SECONDS = 60


def carry_over(project: Project) -> None:
    """The old files go last, so it can be killed and run again."""
    index = project.index
    with open_for_writing(index, _WAIT_SECONDS) as folder:
        state = _unsealed(index, _STATE)
        if not state and (index / LOCAL_FOLDER / _STATE).exists():
            raise InvalidRequest(
                f"{index / LOCAL_FOLDER / _STATE} is damaged, so the index's sources are not known. Delete it, run "
                "`amberdex build PATH...`, and repeat any `setup`, `add` and `remove`."
            )
        removed = [index.parent / path for path in (state.get("command") or {}).get("removed", ())]
        selection = _selection(state, index) if state.get("command") else None
        is_worth_a_record = selection and (selection.paths or selection.added or selection.keep_history or removed)
        threads = list(_kept_threads(index, removed))
        if selection and _keeps_history(project, selection):
            threads += _indexed_threads(folder)
        if is_worth_a_record or threads:
            _record(project, selection, removed)
            _keep(
                project, threads, state, is_setup_s=bool(selection and selection.stores) or index / _HISTORY in removed
            )
        notes = {name: _unsealed(index, f"{name}.json") for name in ("stamps", "directories")}
        if state:
            elsewhere = (
                {str(a.path) for a in selection.added if not a.path.is_relative_to(project.root)} if selection else ()
            )
            sources = [own | {"private": own["private"] or own["path"] in elsewhere} for own in state["sources"]]
            notes["sources"] = {"build_id": state["build_id"], "built_at": state["built_at"], "sources": sources}
        Cache.of(index).note(**notes, **({"project": project.to_note(selection)} if selection else {}))
        shutil.rmtree(index / Path(_HISTORY).parent, ignore_errors=True)
        for path in (index / LOCAL_FOLDER).iterdir():
            if path.name != ".gitignore" and not path.name.startswith(Path(CACHE_FILE).name):
                path.unlink()


def _selection(state: dict[str, Any], index: Path) -> Selection:
    command, beside = state["command"], index.parent
    # What was added from elsewhere had a scope of its own, where no search of the project looked.
    own = next((source["scope"] for source in state["sources"] if source["path"] == "."), None)
    return Selection(
        directory=beside / command["directory"],
        paths=tuple(beside / path for path in command["paths"]),
        config=command["config"] and beside / command["config"],
        added=tuple(Added(beside / path, scope or own) for path, scope, project, _ in command["added"] if not project),
        stores=tuple(Store(beside / path, tuple(rules)) for path, _, project, rules in command["added"] if project),
        **{
            name: command[name]
            for name in ("scope", "model", "rerank", "commits", "config_sources", "config_model", "keep_history")
        },
    )


def _keeps_history(project: Project, selection: Selection) -> bool:
    with suppress(InvalidRequest):
        return project.configure(selection).keep_history
    return selection.keep_history


def _record(project: Project, selection: Selection | None, removed: list[Path]) -> None:
    """Another checkout's index may have been carried over first."""
    with project.changing() as record:
        if selection:
            earlier = project.selection if project.name in record.indexes else None
            project.select(record, earlier.joined_with(selection) if earlier else selection)
        names = [shown(path, project.root) for path in removed if not path.is_relative_to(project.index)]
        if new := [own for name in names if (own := Removal(name, is_path=True, path=name)) not in record.removals]:
            record.removals += new
            record.call_for_erasure()
        record.created = _unsealed(project.index, "setup.json") | record.created


def _keep(project: Project, threads: list[tuple[str, Thread]], state: dict[str, Any], *, is_setup_s: bool) -> None:
    folder = kept.agents_folder(project) if is_setup_s else kept.own_folder(project)
    assert folder
    stores = {path for path, _, of_project, _ in state["command"]["added"] if of_project} if is_setup_s else set()
    own_scopes = {source["scope"] for source in state.get("sources", ()) if source["path"] in stores}
    sessions: dict[str, list[Thread]] = {}
    for session, thread in threads:
        thread.scope = None if thread.scope in own_scopes else thread.scope
        sessions.setdefault(session, []).append(thread)
    with locked(folder.parent):
        for session, own in sessions.items():
            merged, _ = kept.read_threads(path := folder / kept.file_name(session))
            # The transcript's own copy of a message comes before one that was saved from it.
            for thread in sorted(own, key=lambda thread: not thread.origin):
                known = {message["id"] for earlier in merged for message in earlier.messages}
                thread.messages = list({m["id"]: m for m in thread.messages if m["id"] not in known}.values())
                merged.append(thread)
            kept.write(path, session, merged)


def _kept_threads(index: Path, removed: list[Path]) -> Iterator[tuple[str, Thread]]:
    for path in sorted(path for path in (index / _HISTORY).glob("*.jsonl") if path not in removed):
        threads: dict[tuple[str, str, bool], Thread] = {}
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
                key = (record["session"], record["scope"], bool(record.get("subagent")))
                time = record.get("updated_at") and to_milliseconds(datetime.fromisoformat(record["updated_at"]))
                message = {name: record.get(name) for name in kept.MESSAGE_FIELDS} | {"text": record["text"]}
            except (ValueError, KeyError, TypeError):
                raise InvalidRequest(
                    f"{path}:{number} is no kept message, so it cannot be carried over. Mend or delete that line."
                ) from None
            thread = threads.setdefault(key, Thread(None, key[1], {"title": record.get("title"), "delegated": key[2]}))
            thread.messages.append(message | {"updated_at": time, "thread": _thread(path.name, key[2]), "gone": True})
        yield from ((session, thread) for (session, _, _), thread in threads.items())


def _indexed_threads(folder: IndexFolder) -> Iterator[tuple[str, Thread]]:
    """A transcript that was deleted since the last refresh is in the index alone."""
    segments = folder.previous.segments if folder.previous else []
    intact = [s for s in segments if all(folder.has_intact(f) for part in s.stored for f in part.files.values())]
    transcripts = _unsealed(folder.path, "transcripts.json")
    for entry in intact:
        yield from _threads_in(folder, entry, transcripts)


def _threads_in(folder: IndexFolder, entry: SegmentEntry, transcripts: dict[str, Any]) -> Iterator[tuple[str, Thread]]:
    segment = folder.open(entry)
    facts, _ = segment.facts()
    ends = facts.chunks.cumsum()
    for origin, (relative, *sessions) in transcripts.items():
        threads: dict[tuple[str, bool], Thread] = {}
        numbers = segment.lookup("path", relative).tolist()
        for number, row in zip(numbers, segment.documents(numbers), strict=True):
            if row.session and row.session in sessions:
                is_subagent = bool(facts.traits[number] & Trait.SUBAGENT)
                about = {"title": row.title, "delegated": is_subagent}
                chunks = segment.chunks(range(int(ends[number] - facts.chunks[number]), int(ends[number])))
                message = {name: getattr(row, name, None) for name in kept.MESSAGE_FIELDS}
                message |= {"text": "".join(chunk.text for chunk in chunks), "archived": entry.archived}
                message |= {"subagent": is_subagent, "thread": _thread(relative, is_subagent)}
                threads.setdefault((row.session, is_subagent), Thread(origin, entry.scope, about)).messages.append(
                    message
                )
        yield from ((session, thread) for (session, _), thread in threads.items())


def _thread(file: str, is_subagent: bool) -> str:
    """The main thread sorts first."""
    return f"~{file}" if is_subagent else file


def _unsealed(index: Path, name: str) -> dict[str, Any]:
    """Empty if it is missing or damaged."""
    with suppress(OSError):
        stored = (index / LOCAL_FOLDER / name).read_bytes()
        record = stored[len(_SEAL % (0, b"")) - 1 : -1]
        if _SEAL % (zlib.crc32(record), record) == stored:
            return dict(json.loads(record))
    return {}
