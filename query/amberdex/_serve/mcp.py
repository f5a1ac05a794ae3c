"""MCP through the official SDK: on stdio or as stateless HTTP. Only a live server has tools that write."""

import asyncio
from collections.abc import Callable, MutableMapping
from functools import partial
from typing import Any, cast

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.message import SessionMessage

import amberdex
from amberdex._core.callers import ContextOf, ToolCall
from amberdex._core.errors import AmberdexError, UnusableIndex, public_part, quoted
from amberdex._core.handed_over import Change, Operate
from amberdex._index import Index
from amberdex._quoting import echoed
from amberdex._render.markdown import (
    brief_markdown,
    document_markdown,
    pack_markdown_with_warnings,
    related_markdown,
    response_markdown,
    sessions_markdown,
    status_markdown,
)
from amberdex._serve import compact as compact_mode
from amberdex._serve import memory_tools
from amberdex._serve.greeting import REPLAYED, Greeting
from amberdex._serve.messages import UNAVAILABLE, HttpRequest, HttpResponse, log
from amberdex._serve.tools import AGENT_DEFAULTS, DESCRIPTIONS, SERVER_NAME, instructions, tools

_MARKDOWN: dict[str, Callable[[Any], str]] = {
    amberdex.Response.schema: response_markdown,
    amberdex.Document.schema: document_markdown,
    amberdex.Pack.schema: pack_markdown_with_warnings,
    amberdex.Status.schema: status_markdown,
    amberdex.Related.schema: related_markdown,
    amberdex.Sessions.schema: sessions_markdown,
    amberdex.Brief.schema: brief_markdown,
}


def create_server(
    operate: Operate,
    *,
    is_remote: bool,
    compact: bool,
    context_of: ContextOf | None = None,
    change: Change | None = None,
) -> Server[Any]:
    names = [*DESCRIPTIONS, *(memory_tools.DESCRIPTIONS if change else ())]

    async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
        listed = tools(compact=compact, writes=bool(change))
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in listed])

    def answer(name: str, given: dict[str, Any], call: ToolCall) -> types.CallToolResult:
        if change and name in memory_tools.DESCRIPTIONS:
            said, changed = memory_tools.answer(change, operate, name, given, call)
            text = types.TextContent(type="text", text=said)
            return types.CallToolResult(content=[text], structured_content=None if compact else changed)
        run: Operate = operate
        if context_of and name not in ("get", "status"):
            run = partial(operate, in_context=context_of(call))
        if compact:
            text = types.TextContent(type="text", text=compact_mode.answer(run, name, given))
            return types.CallToolResult(content=[text])
        result = run(name, given)
        text = types.TextContent(type="text", text=_MARKDOWN[result.schema](result))
        structured = result.to_dict()
        if "query" in structured:
            structured["query"] = echoed(structured["query"])
        return types.CallToolResult(content=[text], structured_content=structured)

    async def call_tool(context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in names:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool {quoted(call.name)}. Use: {', '.join(names)}.")
        arguments = {key: value for key, value in (call.arguments or {}).items() if value is not None}
        given = {**AGENT_DEFAULTS.get(call.name, {}), **arguments}
        client = context.session.client_params
        made = ToolCall(client.client_info.name if client else "", call.meta or {}, str(given.get("query", "")))
        try:
            return await asyncio.to_thread(answer, call.name, given, made)
        except AmberdexError as error:
            message = str(error)
            if is_remote and isinstance(error, UnusableIndex):
                log(event="mcp", error=error.code, cause=message)
                message = public_part(message) or UNAVAILABLE
            return types.CallToolResult(content=[types.TextContent(type="text", text=message)], is_error=True)

    return Server(
        SERVER_NAME,
        version=amberdex.__version__,
        instructions=instructions(writes=bool(change)),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve_stdio(
    operate: Operate,
    *,
    compact: bool,
    context_of: ContextOf | None = None,
    greeting: Greeting | None = None,
    change: Change | None = None,
) -> None:
    server = create_server(operate, is_remote=False, compact=compact, context_of=context_of, change=change)
    asyncio.run(_serve_stdio(server, greeting))


async def _serve_stdio(server: Server[Any], greeting: Greeting | None) -> None:
    stdin = anyio.wrap_file(cast(Any, greeting)) if greeting else None
    outgoing, to_relay = anyio.create_memory_object_stream[SessionMessage]()
    async with stdio_server(stdin) as (reader, writer), anyio.create_task_group() as tasks:
        tasks.start_soon(server.run, reader, outgoing, server.create_initialization_options())
        async with writer, to_relay:
            async for sent in to_relay:
                if getattr(sent.message, "id", None) != REPLAYED:
                    await writer.send(sent)


def answer_http(index: Index, request: HttpRequest, *, compact: bool) -> HttpResponse:
    """A server and a session manager for each request: a manager runs only once, and the grant differs."""
    return asyncio.run(_answer_http(index, request, compact=compact))


async def _answer_http(index: Index, request: HttpRequest, *, compact: bool) -> HttpResponse:
    response = HttpResponse(202, b"")
    incoming: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
    incoming.put_nowait({"type": "http.request", "body": request.body})

    async def send(message: MutableMapping[str, Any]) -> None:
        if message["type"] == "http.response.start":
            response.status = message["status"]
            response.headers |= {k.decode(): v.decode() for k, v in message["headers"] if k != b"content-length"}
        else:
            response.body += message.get("body", b"")

    headers = [
        (name.encode(errors="replace"), value.encode("latin-1", "replace")) for name, value in request.headers.items()
    ]
    scope = {"type": "http", "method": "POST", "path": "/mcp", "query_string": b"", "headers": headers}
    manager = StreamableHTTPSessionManager(
        create_server(index._call, is_remote=True, compact=compact), json_response=True, stateless=True
    )
    async with manager.run():
        await manager.handle_request(scope, incoming.get, send)
    return response
