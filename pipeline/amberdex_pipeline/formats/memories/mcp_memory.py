"""The knowledge graph of the MCP memory server: its own file, or a saved `read_graph` result."""

from collections.abc import Iterator

from amberdex_pipeline.formats.archived import is_plainly_archived
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.native_keys import DATE_KEYS, apply, to_properties
from amberdex_pipeline.formats.source_file import SourceFile
from amberdex_pipeline.formats.values import Fields, normal_key

# The server writes none of these, but its forks do.
_NATIVE = frozenset(map(normal_key, ("scope", "tags", "aliases", *DATE_KEYS)))
_OWN = frozenset({"type", "name", "entitytype", "observations"})
_FORK_MARKER = "_aim"


def detects(file: SourceFile) -> bool:
    items = (item for value in file.sample for item in _items(value))
    return any(_is_entity(item) or _is_relation(item) or item.get("type") == _FORK_MARKER for item in items)


def read(file: SourceFile) -> Iterator[Document]:
    entities: list[tuple[int, Fields]] = []
    relations: dict[str, list[tuple[int, Fields]]] = {}
    for line, value in file.objects():
        for item in _items(value):
            if _is_relation(item):
                relations.setdefault(item.string("from") or "", []).append((line, item))
            elif _is_entity(item) or (item.get("type") == "entity" and item.string("name")):
                entities.append((line, item))
            elif item.get("type") != _FORK_MARKER:
                file.reject("neither an entity with a `name`, nor a relation with `from`, `to` and a type", line)
    # Early servers took relations from entities that were never created.
    named = {entity.string("name") for _, entity in entities}
    entities += [(found[0][0], Fields({"name": name})) for name, found in relations.items() if name not in named]
    for line, entity in entities:
        yield from _memory(file, line, entity, relations.get(entity.string("name") or "", []))


def _items(value: Fields) -> list[Fields]:
    """What a saved result says of itself, such as its scope, holds for all that is in it."""
    if not (isinstance(value.get("entities"), list) and isinstance(value.get("relations"), list)):
        return [value]
    shared = {key: own for key, own in value.raw.items() if normal_key(key) not in ("entities", "relations")}
    return [Fields(shared | item.raw) for item in (*value.children("entities"), *value.children("relations"))]


def _is_entity(item: Fields) -> bool:
    return "entityType" in item and "observations" in item and bool(item.string("name"))


def _is_relation(item: Fields) -> bool:
    return all(item.string(key) for key in ("from", "to", "relationType"))


def _memory(file: SourceFile, line: int, entity: Fields, relations: list[tuple[int, Fields]]) -> Iterator[Document]:
    name = entity.string("name") or ""
    lines, targets = _observations(entity), []
    for its_line, relation in relations:
        if is_plainly_archived(relation) and not is_plainly_archived(entity):
            file.report.skip(file.relative, "an archived relation of a live entity", its_line)
        elif relation.get("scope") not in (None, entity.get("scope")):
            file.report.skip(file.relative, "a relation in another scope than its entity", its_line)
        else:
            targets.append(relation.string("to") or "")
            lines.append(f"{name} {relation.string('relationType')} {targets[-1]}")
    kind = file.source.kind or "memory"
    document = Document(name, "\n".join(lines), kind, title=name, path=file.relative, line=line, references=targets)
    document.tags += filter(None, [entity.string("entityType")])
    native = {key: value for key, value in entity.raw.items() if normal_key(key) in _NATIVE}
    others = {key: value for key, value in entity.raw.items() if normal_key(key) not in _NATIVE | _OWN}
    document.properties = to_properties(others)
    if apply(Fields(native), document, file, lambda _: line, entity.raw):
        yield document


def _observations(entity: Fields) -> list[str]:
    """Some forks wrap each in an object."""
    given = entity.get("observations")
    texts = (
        item if isinstance(item, str) else Fields(item).string("content", "text")
        for item in (given if isinstance(given, list) else [given])
        if not is_plainly_archived(Fields(item))
    )
    return [text for text in texts if text]
