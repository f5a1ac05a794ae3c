"""How often the hook speaks: on real prompts against unrelated indexes, and on questions that an index can answer."""

import statistics
from itertools import cycle

from amberdex._moments import prompt as at_a_prompt
from amberdex._moments.event import Event
from amberdex._moments.occasion import Occasion
from amberdex._moments.told import Told
from corpus import indexed
from suites import half

# The others ask for a summary, an order of events or advice in a style that the user once wished for.
FACTUAL = ("information_extraction", "knowledge_update", "temporal_reasoning", "contradiction_resolution")
_MOST_PROMPTS = 5_000


def real_prompts(transcripts, work, part):
    """The distinct user messages of a folder of transcripts."""
    index, prompts, offset = indexed(transcripts, work / "prompts", "none"), set(), 0
    while offset is not None and len(prompts) < _MOST_PROMPTS:
        page = index.search("", role="user", all_scopes=True, limit=50, offset=offset)
        prompts |= {index.get(hit.id, scopes=[hit.scope]).text for hit in page.hits}
        offset = page.next_offset
    return half(sorted(prompts), part)


def speaks_on_prompts(index, prompts):
    """The prompts take turns among the index's scopes."""
    scopes = cycle(index.status(all_scopes=True).scopes)
    return statistics.fmean(bool(recall(index, prompt, scopes=[next(scopes)])) for prompt in prompts)


def speaks_on_cases(index, cases):
    return statistics.fmean(bool(recall(index, case.query, scopes=case.scopes)) for case in cases)


def recall(index, prompt, scopes):
    event = Event("prompt", "claude-code", prompt=prompt)
    return at_a_prompt.recall(Occasion(event, index, list(scopes), Told(), lambda warnings: None))
