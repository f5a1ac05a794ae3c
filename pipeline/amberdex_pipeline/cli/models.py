"""models."""

from typing import Annotated

import typer

from amberdex._core.console import show_json, show_lines
from amberdex._core.errors import InvalidRequest, choices, quoted
from amberdex._core.flags import Format


def models(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[list | fetch [NAME]...]", help="fetch alone gets the default.")
    ] = None,
    format: Format = "text",
) -> None:
    """List the known models, or fetch some ahead of a build."""
    from amberdex_models.cards import CARDS, DEFAULT, find_card
    from amberdex_models.fetch import fetch, is_fetched

    action, *names = words or ["list"]
    if action not in ("list", "fetch") or (action == "list" and names):
        raise InvalidRequest("Write `amberdex models`, or `amberdex models fetch NAME`.")
    for name in names:
        if not find_card(name):
            raise InvalidRequest(f"Unknown model {quoted(name)}. Use one of: {choices(card.name for card in CARDS)}.")
    cards = CARDS if action == "list" else [*filter(None, map(find_card, names))] or [DEFAULT]
    rows = [
        {
            "name": card.name,
            "role": "reranker" if card.reranks else "embedding",
            "summary": card.summary,
            "repository": card.repository,
            "revision": card.revision,
            "window": card.settings.window,
            **({"onnx": str(fetch(card).onnx)} if action == "fetch" else {}),
            "fetched": is_fetched(card),
        }
        for card in cards
    ]
    if format == "json":
        show_json(rows)
    else:
        width = max(len(card.name) for card in cards)
        show_lines(f"{r['name']:{width}}  {'fetched' if r['fetched'] else '-':7}  {r['summary']}" for r in rows)
