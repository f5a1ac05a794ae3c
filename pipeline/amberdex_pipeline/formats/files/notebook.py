"""Jupyter notebooks: one document of the cells' sources, each under a line that numbers it."""

import re
from collections.abc import Iterator

from amberdex_pipeline.common.languages import MARKDOWN, NOTEBOOK, cell_marker
from amberdex_pipeline.formats.document import Document
from amberdex_pipeline.formats.native_keys import apply
from amberdex_pipeline.formats.source_file import SourceFile, Unreadable
from amberdex_pipeline.formats.values import Fields
from amberdex_pipeline.redaction.private_text import without_private

_KERNEL_NAMES = {"c++": "cpp", "c#": "csharp", "bash": "shell"}
_LANGUAGE = re.compile(r"[a-z]{1,20}(?:\+\+|#)?")
_INLINE_IMAGE = re.compile(r"(data:image/[\w.+-]{1,20};base64,)[A-Za-z0-9+/=]++")


def detects(file: SourceFile) -> bool:
    return file.suffix == ".ipynb"


def read(file: SourceFile) -> Iterator[Document]:
    if not file.head.strip():
        raise Unreadable("empty", fault=False)
    if file.start.startswith("version https://git-lfs"):
        raise Unreadable("a Git LFS pointer; `git lfs pull` fetches the notebook", fault=False)
    notebook = next((value for _, value in file.objects()), Fields({}))
    if "cells" not in notebook and "worksheets" not in notebook:
        if file.report.faults:  # what is wrong with its JSON has been said
            return
        raise Unreadable("not a Jupyter notebook: it has no `cells`")
    if not (text := "\n".join(_cells(notebook))):
        raise Unreadable("empty: no cell has any text", fault=False)
    document = Document(
        file.relative,
        text,
        file.source.kind or "code",
        title=file.path.name,
        path=file.relative,
        line=1,
        verbatim=True,
        named_by_path=True,
        language=NOTEBOOK,
    )
    metadata = notebook.child("metadata")
    if apply(Fields({"scope": metadata.get("scope")}), document, file, lambda _: None, metadata.raw):
        yield document


def _cells(notebook: Fields) -> Iterator[str]:
    """Empty cells are counted too, so that the numbers are an editor's."""
    sheets = notebook.children("worksheets") or [notebook]  # before version 4
    kernel = _kernel_language(notebook.child("metadata"))
    for number, cell in enumerate((cell for sheet in sheets for cell in sheet.children("cells")), 1):
        source = cell.get("source", "input")
        pieces = source if isinstance(source, list) else [source]
        text = "".join(piece for piece in pieces if isinstance(piece, str)).replace("\r\n", "\n").strip("\n")
        if cell.get("cell_type") != "code":
            text = without_private(text, keeping_lines=True)
        if not text.strip():
            continue
        if cell.get("cell_type") == "heading":
            text = f"# {text}"
        language = kernel if cell.get("cell_type") == "code" else MARKDOWN
        text = _INLINE_IMAGE.sub(r"\1", text)
        yield f"{cell_marker(number, language)}\n{text}\n"


def _kernel_language(metadata: Fields) -> str:
    given = metadata.child("language_info").string("name") or metadata.child("kernelspec").string("language")
    name = _LANGUAGE.match((given or "").lower())
    return _KERNEL_NAMES.get(name[0], name[0].rstrip("+#")) if name else "python"
