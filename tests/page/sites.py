"""A small shop with its commits and conversations, and a server for it."""

import contextlib
import json
from typing import NamedTuple

from amberdex_pipeline.build.steps import build
from amberdex_pipeline.config import Config, Source
from page.browsing import KEY
from support import git, repository, served, write
from transcripts import claude

HTML = 'The 🦊 banner is <img src=x onerror="window.hacked=1"> <b>bold</b> on the checkout page.'
CHARGE = "def charge_card(card, amount):\n    return gateway.charge(card, amount, retries=3)\n"
STEPS = "".join(f"    total += {n}\n" for n in range(68))
RECORDS = [
    {"id": "<u>html</u>", "title": "<i>Banner</i>", "text": HTML, "tags": ["<b>ui</b>"]},
    {"id": "blog", "text": "Posts go out on Fridays.", "scope": "project:blog"},
    {"id": "style", "text": "Keep answers short.", "scope": "user:default"},
    {"id": "old", "text": "The fax gateway is gone.", "archived": True},
    {"id": "orders", "text": "Orders live in PostgreSQL.", "tags": ["storage"], "updated_at": "2026-01-12"},
    {"id": "carts", "text": "Carts live in Redis.", "tags": ["storage"], "updated_at": "2026-02-20"},
    {"id": "keys", "text": "Signing keys rotate.", "tags": ["key safety"], "updated_at": "2026-03-02"},
    {"id": "long", "text": "A plain line.\n" * 300 + "The walrus is here.\n" + "A plain line.\n" * 300},
    {"id": "one-line", "text": "🦊 " + "Words that go on and on. " * 8500 + "The narwhal is here." + " And on." * 500},
    *({"id": f"parcel-{n}", "text": f"Parcel {n} was shipped."} for n in range(30)),
]
FILES = {
    "records.jsonl": RECORDS,
    "notes/releasing.md": "# Releasing\n\nTag it.\n\n## Rolling back\n\nTo roll back, run the script.\n",
    "notes/big.md": "".join(f"Row {n} is as dull as the rest of them.\n" for n in range(6000)) + "The ocelot.\n",
    "src/pay.py": f"def hide():\n    pass\n\n\n{CHARGE}",
    "src/sums.py": f"def add_up(total):\n{STEPS}    return total * pelican\n",
    "src/cart.py": "from pay import charge_card\n\n\ndef checkout(cart):\n    charge_card(cart.card, cart.sum)\n",
}


def transcripts(shop):
    def said(session, n, role, content, day=1):
        time = f"2026-03-0{day}T{9 + n // 60:02}:{n % 60:02}:00Z"
        return claude(f"{session}{day}-{n}", role, content, session, cwd=str(shop), timestamp=time)

    turns = [f"Turn {n} of the plan." + " The gecko." * (n == 70) for n in range(140)]
    edit = {"file_path": str(shop / "src/pay.py"), "content": CHARGE}
    return {
        "plan.jsonl": [said("7f3a9c", n, ("user", "assistant")[n % 2], text) for n, text in enumerate(turns)],
        "a-resumed.jsonl": [said("7f3a9c", 0, "user", "Turn 140 of the plan.", day=2)],
        "retry.jsonl": [
            said("retry", 0, "user", "Make payments survive a flaky network", day=3),
            said("retry", 1, "assistant", [{"type": "tool_use", "id": "t", "name": "Write", "input": edit}], day=3),
            said("retry", 2, "user", [{"type": "tool_result", "tool_use_id": "t", "content": "ok"}], day=3),
            said("retry", 3, "assistant", "It now tries three times.", day=3),
        ],
    }


class Site(NamedTuple):
    url: str
    process: object
    rebuild: object


@contextlib.contextmanager
def site_of(root, project, talks):
    """Serves a repository with its commits, and a folder of transcripts. It needs a key, but for project:blog."""

    def rebuild(files):
        write(project, files)
        build(Config((Source(project, commits=True), Source(talks)), "none"), root / "index")

    rebuild({})
    settings = {"AMBERDEX_KEYS": json.dumps([KEY]), "AMBERDEX_REFRESH_SECONDS": "0"}
    with served(root / "index", "--public-scope", "project:blog", **settings) as (url, process):
        yield Site(url, process, rebuild)


def shop_site(root):
    shop = repository(root / "shop", {name: text for name, text in FILES.items() if name != "src/pay.py"})
    git(write(shop, FILES), "add", "--all")
    git(shop, "commit", "--message", "Retry when the network drops a call")
    return site_of(root, shop, write(root / "talks", transcripts(shop)))
