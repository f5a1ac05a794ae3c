"""Times the hook's whole process, and a live server's start, beside the bare interpreter, a release and deja-vu.

Each contender gets a copy of the history in the work folder, which the next run uses again. It needs Linux or macOS.
"""

import argparse
import statistics
import sys
from functools import partial
from pathlib import Path

from checkout import OURS, ROOT
from copies import DEJA, Copy, Run, installed, most_changed, questions, released
from measure import in_turns

BARE = "python -c pass"
_FILES, _PROMPTS, _STARTS = 30, 10, 4


def set_up(history, folder, source, *, drafts):
    copy = Copy(history, folder, installed(folder, source))
    if not drafts or source == ROOT or not copy.index.exists():
        copy.prepare("setup")
    if not drafts:
        copy.prepare("build")
    return copy


def compare(title, calls, inputs, base):
    """The first round is not counted: it brings the files into the page cache."""
    runs = {name: each[1:] for name, each in in_turns(calls, inputs).items()}
    medians = {name: Run(*map(statistics.median, zip(*each, strict=True))) for name, each in runs.items()}
    for name, (seconds, cpu_seconds, _) in medians.items():
        times = f"{seconds * 1000:.0f} | {cpu_seconds * 1000:.0f}"
        ratios = f"{seconds / medians[base].seconds:.2f} | {cpu_seconds / medians[base].cpu_seconds:.2f}"
        answered = f"{sum(run.has_output for run in runs[name])} of {len(runs[name])}"
        print(f"| {title} | {name} | {times} | {ratios} | {answered} |", flush=True)


def after_a_tool(name, **arguments):
    return {"hook_event_name": "PostToolUse", "tool_name": name, "tool_input": arguments, "tool_response": {}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history", type=lambda path: Path(path).resolve())
    parser.add_argument("work", type=lambda path: Path(path).resolve())
    parser.add_argument("--release", default="6f31e1b", help="The commit to compare with.")
    parser.add_argument("--deja", type=lambda path: Path(path).resolve(), help="deja-vu's program.")
    parser.add_argument("--drafts", action="store_true", help="Do not wait for final vectors.")
    given = parser.parse_args()
    history, work, release = given.history, given.work, given.release

    ours = set_up(history, work / OURS, ROOT, drafts=given.drafts)
    earlier = set_up(history, work / release, released(release, work / release / "source"), drafts=given.drafts)
    bare = {BARE: partial(Copy(history, work / OURS, Path(sys.executable)).answer, ["-c", "pass"])}
    our_hook = {OURS: partial(ours.answer, ["hook", "--index", ours.index])}
    hooks = {release: partial(earlier.answer, ["hook", "--index", earlier.index])} | our_hook
    at_a_tool, at_a_prompt = {}, {}
    if given.deja:
        (deja := Copy(history, work / DEJA, given.deja)).prepare("index")
        at_a_tool[DEJA] = lambda fields: deja.answer(["hook-tool"], fields | {"hook_event_name": "PreToolUse"})
        at_a_prompt[DEJA] = partial(deja.answer, ["hook-prompt"])

    # deja-vu speaks only of an edit.
    edit = partial(after_a_tool, "Edit", old_string="x", new_string="y")
    edits = [edit(file_path=f"{{repo}}/{path}") for path in most_changed(ours.repo)[: _FILES + 1]]
    by_size = sorted(history.glob("home/.claude/projects/*/*.jsonl"), key=lambda file: file.stat().st_size)
    transcript = by_size[len(by_size) // 2]
    later_edits = [fields | {"transcript_path": str(transcript)} for fields in edits]
    commands = [after_a_tool("Bash", command="git status")] * (_FILES + 1)
    prompts = [
        {"hook_event_name": "UserPromptSubmit", "prompt": prompt} for prompt in questions(history)[: _PROMPTS + 1]
    ]

    print("| Event | Program | Median, ms | CPU, ms | Ratio | Of CPU | With output |\n" + "|---" * 7 + "|")
    compare("A file is edited", bare | our_hook | at_a_tool, edits, BARE)
    size = f"{transcript.stat().st_size / 1e6:.1f} MB"
    compare(f"The same, with a transcript of {size}", bare | our_hook | at_a_tool, later_edits, BARE)
    compare("A command succeeds", bare | our_hook | at_a_tool, commands, BARE)
    compare("A prompt", bare | hooks | at_a_prompt, prompts, release)
    with ours.served():
        compare("A prompt, with a live server", bare | hooks | at_a_prompt, prompts, release)
    compare(
        "`mcp --live` lists its tools",
        {release: earlier.list_tools, OURS: ours.list_tools},
        range(_STARTS + 1),
        release,
    )


if __name__ == "__main__":
    main()
