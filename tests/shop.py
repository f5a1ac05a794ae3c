"""A repository with commits, and conversations that wrote its files."""

import amberdex
from amberdex_pipeline.build.steps import build
from amberdex_pipeline.config import Config, Source
from support import git, write
from transcripts import claude


class Shop:
    def __init__(self, root):
        self.root, self.repository = root, root / "shop"
        self.repository.mkdir()
        git(self.repository, "init", "-q")
        self.commit(1, {"src/cart.py": "CART_SIZE_LIMIT = 100\n"})

    def commit(self, day, files=None, subject=None, at="12:00"):
        git(write(self.repository, files or {}), "add", "--all")
        git(self.repository, "commit", "--message", subject or f"Day {day}", "--date", f"2026-03-0{day}T{at}:00Z")
        return git(self.repository, "rev-parse", "HEAD").strip()

    def talk(self, session, day, *turns):
        """Each turn is a request, the files that it wrote, and the replies."""
        lines = []
        for n, (request, files, *replies) in enumerate(turns):
            more = {"cwd": str(self.repository), "timestamp": f"2026-03-0{day}T09:0{n}:00Z"}
            lines.append(claude(f"u{n}", "user", request, session, **more))
            for at, (path, text) in enumerate(files.items()):
                id, arguments = f"t{n}-{at}", {"file_path": str(self.repository / path), "content": text}
                call = {"type": "tool_use", "id": id, "name": "Write", "input": arguments}
                result = {"type": "tool_result", "tool_use_id": id, "content": "ok"}
                lines.append(claude(f"c{id}", "assistant", [call], session, **more))
                lines.append(claude(f"r{id}", "user", [result], session, **more))
            lines += [claude(f"a{n}-{at}", "assistant", text, session, **more) for at, text in enumerate(replies)]
        write(self.root / "talks", {f"{session}.jsonl": lines})

    def index(self):
        sources = (Source(self.repository, commits=True), Source(self.root / "talks"))
        build(Config(sources, "none"), self.root / "index")
        return amberdex.open(self.root / "index")

    def linked(self, id, relation="edited_in"):
        return self.index().related(id, scopes=["project:shop"], relations=[relation]).entries

    def overtaken(self, query="flaky gateway"):
        return {hit.overtaken for hit in self.index().search(query, scopes=["project:shop"], kinds=["message"]).hits}
