"""A file's language, from its name or its shebang."""

import re
from pathlib import PurePosixPath

MARKDOWN = "markdown"
# A notebook's text is its cells, each under a marker that names its own language.
NOTEBOOK = "jupyter"
CELL_MARKER = re.compile(r"# %% cell (?P<number>[0-9]{1,9}) \[(?P<language>[a-z]{1,20})\]$")
_SUFFIXES = {
    "python": "py pyi pyw",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts tsx mts cts",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "csharp": "cs csx",
    "c": "c h",
    "cpp": "cc cpp cxx hh hpp hxx ipp cu",
    "ruby": "rb rake gemspec",
    "php": "php phtml",
    "kotlin": "kt kts",
    "swift": "swift",
    "scala": "scala",
    "dart": "dart",
    "elixir": "ex exs",
    "haskell": "hs",
    "lua": "lua",
    "perl": "pl pm",
    "r": "r",
    "zig": "zig",
    "sql": "sql",
    "vue": "vue",
    "svelte": "svelte",
    "css": "css scss less",
    "html": "html htm razor cshtml",
    "protobuf": "proto",
    "terraform": "tf hcl",
    "shell": "sh bash zsh ksh fish bats",
    "powershell": "ps1 psm1",
    "json": "json jsonc",
    "yaml": "yaml yml",
    "toml": "toml",
    "ini": "ini cfg conf properties",
    "xml": "xml csproj props",
    MARKDOWN: "md markdown mdx mdc",
}
_BY_SUFFIX = {f".{suffix}": language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_BY_NAME = {"makefile": "make", "dockerfile": "dockerfile", "gemfile": "ruby", "cmakelists.txt": "cmake"}
_BY_NAME |= dict.fromkeys((".bashrc", ".bash_profile", ".bash_aliases", ".zshrc", ".zprofile", ".profile"), "shell")
_SHELL_SHEBANG = re.compile(r"#![^\n]{0,200}?[/ ](?:ba|da|a|k|mk|z|fi)?sh(?:\s|$)|#![^\n]{0,200}?[/ ]bats(?:\s|$)")

# In these an unquoted value is a literal; in the others it is an expression.
WITH_BARE_VALUES = frozenset({None, MARKDOWN, NOTEBOOK, "shell", "yaml", "ini", "xml", "make", "dockerfile"})


def language_of(path: str) -> str | None:
    name = PurePosixPath(path.lower())
    return _BY_NAME.get(name.name) or _BY_SUFFIX.get(name.suffix)


def language_of_script(start: str) -> str | None:
    return "shell" if _SHELL_SHEBANG.match(start) else None


def cell_marker(number: int, language: str) -> str:
    return f"# %% cell {number} [{language}]"
