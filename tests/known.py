"""A shop with a memory of every origin and in every state, and a blog that has none."""

from amberdex._core.format.citations import cite
from amberdex_pipeline.build.steps import build
from amberdex_pipeline.config import Config, Source
from support import repository, write
from transcripts import claude

PAY = "def charge_card(card, amount):\n    return gateway.charge(card, amount, retries=3)\n"
SAID, UNSAID = "Always write changesets in the past tense.", "Never use floats for money in this project."
FILLERS = 25


def _memory(number, text, day, **keys):
    lines = [f"{key}: {value}" for key, value in keys.items()]
    return "\n".join(
        [
            "---",
            f"id: mem-{number:08}",
            "kind: memory",
            f"created: '2026-03-{day:02}T09:00:00Z'",
            *lines,
            "---",
            text,
            "",
        ]
    )


def build_known(root):
    """Gives the index's folder."""
    earlier = cite("pay.py", PAY.replace("retries=3", "retries=5").split("\n"), (1, 2))
    changed = f"[{{path: pay.py, lines: 1-2, marks: '{earlier.marks}', digest: {earlier.digest}}}]"
    shared = [
        _memory(1, "Releases go out with npm.", 1),
        _memory(2, "Releases go out with `bun publish`.", 12, supersedes="[mem-00000001]"),
        _memory(3, "A charge is tried five times.", 11, cites=changed),
        _memory(4, "The fax gateway needs a prefix.", 10, cites="[fax.py]"),
        _memory(5, "Carts live in <b>Memcached</b>.", 9, status="Deprecated"),
        _memory(6, UNSAID, 8),
        *(_memory(100 + n, f"Warehouse {n} closes at noon.", 2, cites="['pay.py:1']") for n in range(FILLERS)),
    ]
    record = {"id": "nuzo-1", "text": "The staging host is slow on Mondays.", "updated_at": "2026-03-07T09:00:00Z"}
    files = {f".agents/memories/{n}.md": text for n, text in enumerate(shared)}
    shop = repository(root / "shop", files | {"pay.py": PAY})
    talk = [
        claude(id, role, text, "talk", cwd=str(shop), timestamp=f"2026-03-0{day}T09:00:00Z")
        for id, role, text, day in (
            ("u0", "user", UNSAID, 3),
            ("a0", "assistant", "Amounts are whole cents now.", 3),
            ("u1", "user", SAID, 6),
            ("a1", "assistant", "The changeset is reworded.", 6),
        )
    ]
    own = {"memories/a.md": _memory(7, "Deploy only on weekdays.", 14)}
    sources = (
        Source(shop),
        Source(repository(root / "blog", {"post.py": "TITLE = 1\n"})),
        Source(write(root / "talks", {"talk.jsonl": talk})),
        Source(write(root / "store", {"store.jsonl": [record]}), "project:shop"),
        Source(write(root / "own", own), "project:shop", is_private=True),
        Source(write(root / "all", {"memories/b.md": _memory(8, "Answer in British English.", 13)}), "user:default"),
    )
    build(Config(sources, "none"), root / "index")
    return root / "index"
