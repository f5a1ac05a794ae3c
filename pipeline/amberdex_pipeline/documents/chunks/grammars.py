"""For each language, which nodes of its syntax tree are definitions. The grammars ship in wheels."""

import importlib
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from tree_sitter import Language, Parser, Query


class Rules(NamedTuple):
    """Node types, and query patterns. A container is cut into its members; a leaf stays whole.

    A definition is named by its node's fields, unless its pattern captures a @name, or a @title that declares nothing.
    A @variable is a leaf that is too slight for a chunk of one line.
    An @owner goes before either. An @annotation stays with the definition below it, as comments and decorators do.
    """

    loader: str
    containers: str
    leaves: str
    decorators: str = ""
    patterns: tuple[str, ...] = ()
    comments: str = ""
    # Whether a function is written as several definitions in a row.
    has_clauses: bool = False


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


def _named(nodes: str, capture: str, name: str = "name: (_) @name") -> list[str]:
    return [f"({node} {name}) @{capture}" for node in nodes.split()]


def _within(parents: str, *patterns: str) -> list[str]:
    """For variables, which are definitions only outside functions."""
    return [f"({parent} {pattern})" for parent in parents.split() for pattern in patterns]


def _elixir_call(macros: str, argument: str, capture: str) -> str:
    choices = " ".join(f'"{macro}"' for macro in macros.split())
    return f"((call target: (identifier) @macro (arguments . {argument})) @{capture} (#any-of? @macro {choices}))"


def _guarded_or_not(heads: Sequence[str]) -> list[str]:
    return [*heads, *(f'(binary_operator left: {head} operator: "when")' for head in heads)]


def _elixir_attribute(names: str, capture: str, arguments: str = "") -> str:
    call = f'(unary_operator operator: "@" operand: (call target: (identifier) @attribute {arguments}))'
    return f'({call} @{capture} (#match? @attribute "^({names})$"))'


def _lua_call(functions: str, capture: str) -> str:
    arguments = "(arguments . (string content: (_) @title) . (function_definition))"
    return f'((function_call name: (identifier) @call {arguments}) @{capture} (#match? @call "^({functions})$"))'


def _terraform_block(parts: str, condition: str = "") -> str:
    return f"(config_file (body (block . {parts} . (block_start)) @leaf) {condition})"


_KOTLIN = (
    *_named("class_declaration object_declaration", "container"),
    *_named("function_declaration", "leaf"),
    *_named("type_alias", "leaf", "type: (identifier) @name"),
    *_named("secondary_constructor", "leaf", '"constructor" @title'),
    *_named("anonymous_initializer", "leaf", '"init" @title'),
    *_within(
        "source_file class_body enum_class_body",
        "(property_declaration (variable_declaration . (identifier) @name)) @variable",
    ),
)
_SWIFT = (
    *_named("class_declaration protocol_declaration", "container", "name: (type_identifier) @name"),
    *_named("class_declaration", "container", '"extension" name: (_) @title'),
    *_named("function_declaration protocol_function_declaration", "leaf", '"func" . _ @name'),
    *_named("typealias_declaration associatedtype_declaration", "leaf", "name: (type_identifier) @name"),
    *(f'({word}_declaration "{word}" @title) @leaf' for word in ("init", "deinit", "subscript")),
    *_within(
        "source_file class_body enum_class_body",
        "(property_declaration name: (pattern bound_identifier: (_) @name)) @variable",
    ),
    "(protocol_property_declaration name: (pattern bound_identifier: (_) @name)) @variable",
)
_SCALA = (
    *_named("class_definition object_definition trait_definition enum_definition package_object", "container"),
    *_named("function_definition function_declaration type_definition given_definition", "leaf"),
    *_within(
        "compilation_unit template_body",
        *_named("val_definition var_definition", "variable", "pattern: (identifier) @name"),
    ),
)
_DART_FUNCTIONS = [f"({kind}_signature name: (_) @name)" for kind in ("function", "getter", "setter")]
_DART_CONSTRUCTOR = "constructor_signature (identifier) @name . (formal_parameter_list)"
_DART_MEMBERS = (
    *_DART_FUNCTIONS,
    '(operator_signature "operator" @title)',
    *(f"({kind}{_DART_CONSTRUCTOR})" for kind in ("", "factory_")),
)
_DART = (
    *_named("class_definition enum_declaration extension_declaration extension_type_declaration", "container"),
    *_named("mixin_declaration", "container", "(identifier) @name"),
    *_named("type_alias", "leaf", '(type_identifier) @name . ["=" (type_parameters) (formal_parameter_list)]'),
    *(f"({node} {member}) @leaf" for node in ("method_signature", "declaration") for member in _DART_MEMBERS),
    *(f"(declaration ({kind}_{_DART_CONSTRUCTOR})) @leaf" for kind in ("constant", "redirecting_factory")),
    *_within("program", *(f"{function} @leaf" for function in _DART_FUNCTIONS)),
    "(lambda_expression (function_signature name: (_) @name)) @leaf",
    "(static_final_declaration . (identifier) @name) @variable",
    *_within(
        "program declaration", "(initialized_identifier_list (initialized_identifier . (identifier) @name) @variable)"
    ),
)
_ELIXIR_DEFINERS = "def defp defmacro defmacrop defguard defguardp defdelegate defn defnp"
_ELIXIR_HEADS = ("(identifier) @name", "(call target: (identifier) @name)")
_ELIXIR_TYPED = [f'(binary_operator left: {head} operator: "::")' for head in _ELIXIR_HEADS]
_ELIXIR = (
    _elixir_call("defmodule defprotocol", "(alias) @name", "container"),
    _elixir_call("defimpl", "(alias) @title", "container"),
    _elixir_call("describe", "(string . (quoted_content) @title)", "container"),
    _elixir_call("test property", "(string . (quoted_content) @title)", "leaf"),
    *(_elixir_call(_ELIXIR_DEFINERS, head, "leaf") for head in _guarded_or_not(_ELIXIR_HEADS)),
    *(_elixir_attribute("typep?|opaque", "variable", f"(arguments {head})") for head in _ELIXIR_TYPED),
    *(_elixir_attribute("(macro)?callback", "leaf", f"(arguments {head})") for head in _guarded_or_not(_ELIXIR_TYPED)),
    _elixir_attribute("doc|typedoc|spec", "annotation"),
    _elixir_attribute("impl|tag|deprecated|decorate", "decorator"),
    '((call target: (identifier) @macro) @annotation (#any-of? @macro "attr" "slot"))',
)
_LUA_NAME = """[
    (identifier) @name
    (dot_index_expression table: (_) @owner field: (_) @name)
    (method_index_expression table: (_) @owner method: (_) @name)
]"""
_LUA_TABLE = f"(assignment_statement (variable_list . {_LUA_NAME}) (expression_list . (table_constructor))) @container"
_LUA = (
    f"(function_declaration name: {_LUA_NAME}) @leaf",
    f"(assignment_statement (variable_list . {_LUA_NAME}) (expression_list . (function_definition))) @leaf",
    "(field name: (identifier) @name value: (function_definition)) @leaf",
    *_within("chunk", _LUA_TABLE, f"(variable_declaration {_LUA_TABLE})"),
    _lua_call("describe|context", "container"),
    _lua_call("it|test", "leaf"),
)
_ZIG_TYPES = "struct_declaration enum_declaration union_declaration opaque_declaration"
_ZIG_VARIABLE = '["const" "var"] . (identifier) @name'
_ZIG_SECOND_NAME = "^[^=]*= *(@import|[a-zA-Z_][a-zA-Z0-9_]*[.][a-zA-Z0-9_.]+;)"
_ZIG = (
    *_named("function_declaration", "leaf"),
    '((function_declaration name: (_) @name type: (builtin_type) @returns) @container (#eq? @returns "type"))',
    *_named("test_declaration", "leaf", "[(string) (identifier)] @title"),
    *(f"(variable_declaration {_ZIG_VARIABLE} ({kind})) @container" for kind in _ZIG_TYPES.split()),
    # Imports and other second names, such as `const Allocator = std.mem.Allocator;`, define nothing.
    *(
        f'({parent} (variable_declaration {_ZIG_VARIABLE}) @variable (#not-match? @variable "{_ZIG_SECOND_NAME}"))'
        for parent in ("source_file", *_ZIG_TYPES.split())
    ),
)
_LABEL = "[(string_lit) (identifier)]"
# A block is named as other blocks refer to it: a resource without the word `resource`.
_TERRAFORM = (
    _terraform_block(f"(identifier) @kind . {_LABEL} @owner . {_LABEL} @name", '(#eq? @kind "resource")'),
    _terraform_block(f"(identifier) @owner . {_LABEL} @name . {_LABEL} @name", '(#not-eq? @owner "resource")'),
    _terraform_block(f"(identifier) @owner . {_LABEL} @name"),
    _terraform_block("(identifier) @title"),
    '((block . (identifier) @kind (body (attribute . (identifier) @name) @leaf)) (#eq? @kind "locals"))',
)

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
    # The script of a Vue or Svelte component, whose options are often written `save: function () {}`.
    "component": _TYPESCRIPT._replace(
        patterns=(*_TYPESCRIPT.patterns, f"(pair key: (property_identifier) @name value: {_JS_FUNCTION}) @leaf")
    ),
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
    "kotlin": Rules("kotlin.language", "", "", "annotation", _KOTLIN, "line_comment block_comment"),
    "swift": Rules("swift.language", "", "", "attribute", _SWIFT, "comment multiline_comment"),
    "scala": Rules("scala.language", "", "", "annotation", _SCALA, "comment block_comment"),
    "dart": Rules("dart.language", "", "", "annotation", _DART, "comment documentation_comment"),
    "elixir": Rules("elixir.language", "", "", "", _ELIXIR, "comment", has_clauses=True),
    "lua": Rules("lua.language", "", "", "", _LUA, "comment"),
    "zig": Rules("zig.language", "", "", "", _ZIG, "comment"),
    "terraform": Rules("hcl.language", "", "", "", _TERRAFORM, "comment"),
}
PACKAGES = sorted({f"tree_sitter_{rules.loader.partition('.')[0]}" for rules in _RULES.values()})


class Grammar(NamedTuple):
    parser: Parser
    query: Query
    rules: Rules


@cache
def grammar(language: str | None) -> Grammar | None:
    rules = _RULES.get(language or "")
    if not rules:
        return None
    module, function = rules.loader.split(".")
    loaded = Language(getattr(importlib.import_module(f"tree_sitter_{module}"), function)())
    captures = {"container": rules.containers, "leaf": rules.leaves, "decorator": rules.decorators}
    if rules.comments:
        captures |= {"comment": rules.comments, "error": "ERROR"}
    patterns = [f"({node}) @{capture}" for capture, nodes in captures.items() for node in nodes.split()]
    return Grammar(Parser(loaded), Query(loaded, "\n".join([*patterns, *rules.patterns])), rules)
