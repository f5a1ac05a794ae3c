"""For each language, which nodes of its syntax tree are definitions. The grammars ship in wheels."""

import importlib
from functools import cache
from typing import NamedTuple

from tree_sitter import Language, Parser, Query


class Rules(NamedTuple):
    """Node types, or query patterns in brackets. A container is cut into its members; a leaf stays whole."""

    loader: str
    containers: str
    leaves: str
    decorators: str = ""
    patterns: tuple[str, ...] = ()


_JS_LEAVES = "function_declaration generator_function_declaration method_definition"
_JS_FUNCTION = "[(arrow_function) (function_expression) (class)]"
_JS_PATTERNS = (
    "(program (_ (variable_declarator name: (identifier)) @leaf))",
    "(export_statement (_ (variable_declarator name: (identifier)) @leaf))",
    f"(variable_declarator value: {_JS_FUNCTION}) @leaf",
    f"(assignment_expression right: {_JS_FUNCTION}) @leaf",
)
_TYPESCRIPT = Rules(
    "typescript.language_typescript",
    "class_declaration abstract_class_declaration internal_module",
    f"{_JS_LEAVES} interface_declaration type_alias_declaration enum_declaration function_signature",
    "decorator",
    (*_JS_PATTERNS, f"(public_field_definition value: {_JS_FUNCTION}) @leaf"),
)
_C_PATTERNS = tuple(f"({kind}_specifier name: (_) body: (_)) @leaf" for kind in ("enum", "union"))
_C_LEAVES = "function_definition type_definition preproc_function_def preproc_def"

_RULES = {
    "python": Rules(
        "python.language",
        "class_definition",
        "function_definition",
        "decorator",
        ("(module (expression_statement (assignment left: (identifier)) @leaf))",),
    ),
    "javascript": Rules("javascript.language", "class_declaration", _JS_LEAVES, "decorator", _JS_PATTERNS),
    "typescript": _TYPESCRIPT,
    "tsx": _TYPESCRIPT._replace(loader="typescript.language_tsx"),
    "go": Rules("go.language", "", "function_declaration method_declaration type_spec type_alias const_spec var_spec"),
    "rust": Rules(
        "rust.language",
        "impl_item trait_item",
        "function_item function_signature_item struct_item enum_item union_item type_item const_item "
        "static_item macro_definition",
        "attribute_item",
        ("(mod_item body: (_)) @container",),
    ),
    "java": Rules(
        "java.language",
        "class_declaration interface_declaration enum_declaration record_declaration",
        "method_declaration constructor_declaration annotation_type_declaration",
        "annotation marker_annotation",
    ),
    "csharp": Rules(
        "c_sharp.language",
        "class_declaration interface_declaration struct_declaration record_declaration",
        "method_declaration constructor_declaration property_declaration enum_declaration delegate_declaration",
        "attribute_list",
    ),
    "c": Rules("c.language", "", _C_LEAVES, "", (*_C_PATTERNS, "(struct_specifier name: (_) body: (_)) @leaf")),
    "cpp": Rules(
        "cpp.language",
        "",
        f"{_C_LEAVES} alias_declaration",
        "attribute_declaration",
        (
            *_C_PATTERNS,
            *(f"({kind}_specifier name: (_) body: (_)) @container" for kind in ("class", "struct")),
        ),
    ),
    "ruby": Rules("ruby.language", "class module", "method singleton_method"),
    "php": Rules(
        "php.language_php",
        "class_declaration interface_declaration trait_declaration enum_declaration",
        "function_definition method_declaration",
        "attribute_list",
    ),
}
PACKAGES = sorted({f"tree_sitter_{rules.loader.partition('.')[0]}" for rules in _RULES.values()})


class Grammar(NamedTuple):
    parser: Parser
    query: Query


@cache
def grammar(language: str | None) -> Grammar | None:
    rules = _RULES.get(language or "")
    if not rules:
        return None
    module, function = rules.loader.split(".")
    loaded = Language(getattr(importlib.import_module(f"tree_sitter_{module}"), function)())
    captures = {"container": rules.containers, "leaf": rules.leaves, "decorator": rules.decorators}
    patterns = [f"({node}) @{capture}" for capture, nodes in captures.items() for node in nodes.split()]
    return Grammar(Parser(loaded), Query(loaded, "\n".join([*patterns, *rules.patterns])))
