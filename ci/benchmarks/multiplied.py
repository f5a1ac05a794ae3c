"""A history with many times the conversations: multiplied.py HISTORY OUT TIMES.

Each copy of a conversation has other ids, is four weeks older than the one before, and has one more word on each line
that was said. Otherwise the copies would be left out, as forks and templates are.
"""

import json
import re
import shutil
import sys
from datetime import datetime, timedelta
from pathlib import Path

_UUID = re.compile(r"\b[0-9a-f]{2}(?=[0-9a-f]{6}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b)")
_LINE_OF_PROSE = re.compile(r"(?m)^(?!\s*(<|```)).*[^\s>]$")


def multiplied(history, out, times):
    if not out.exists():
        partial = out.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        shutil.copytree(history / "repo", partial / "repo", True, shutil.ignore_patterns(".amberdex", "*.local.json"))
        shutil.copy(history / "questions.jsonl", partial)
        (folder := partial / "home/.claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(out / "repo"))).mkdir(
            parents=True
        )
        for file in history.glob("home/.claude/projects/*/*.jsonl"):
            text = file.read_text("utf-8").replace(str(history / "repo"), str(out / "repo"))
            (folder / file.name).write_text(text, "utf-8")
            for copy in range(1, times):
                lines = (_varied(line, copy) for line in _with_other_ids(text, copy).split("\n"))
                (folder / _with_other_ids(file.name, copy)).write_text("\n".join(lines), "utf-8", "replace")
        partial.rename(out)
    return out


def _with_other_ids(text, copy):
    return _UUID.sub(lambda start: f"{(int(start[0], 16) + copy) % 256:02x}", text)


def _varied(text, copy):
    try:
        line = json.loads(text)
    except ValueError:  # real transcripts have torn lines
        return text
    if "timestamp" in line:
        line["timestamp"] = (datetime.fromisoformat(line["timestamp"]) - timedelta(weeks=4 * copy)).isoformat()
    message, longer = line.get("message", {}), rf"\g<0> take{copy}"
    if isinstance(content := message.get("content", []), str):
        message["content"] = _LINE_OF_PROSE.sub(longer, content)
    else:
        for block in (block for block in content if block.get("type") == "text"):
            block["text"] = _LINE_OF_PROSE.sub(longer, block["text"])
    return json.dumps(line, ensure_ascii=False, separators=(",", ":"))


if __name__ == "__main__":
    multiplied(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), int(sys.argv[3]))
