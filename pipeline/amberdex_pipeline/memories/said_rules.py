"""The rules that were only said in a project, and how one is made a memory or stopped for good."""

from amberdex import BriefEntry
from amberdex._core.errors import InvalidRequest, NotFound, quoted
from amberdex._core.format.rule_tags import rule_id
from amberdex._core.short_ids import short_id
from amberdex_pipeline.build.said_rules import standing_in
from amberdex_pipeline.memories.memory import Reach
from amberdex_pipeline.memories.outcomes import Remembered
from amberdex_pipeline.memories.remembering import Wish, Writer, remember
from amberdex_pipeline.memories.site import Site


def standing(site: Site) -> list[BriefEntry]:
    """In the scope that a search here means, or else in all."""
    return standing_in(site.project.index, site.scope_here)


def named(site: Site, name: str) -> BriefEntry:
    """By its own id, or by that of its message, which is what an agent is shown."""
    found = [rule for rule in standing(site) if name in (rule_id(rule.text), rule.id, short_id(rule.id))]
    if not found:
        raise NotFound(f"No standing rule has the id {quoted(name)}. `amberdex rules` lists them.")
    if len(own := sorted({rule_id(rule.text) for rule in found})) > 1:
        raise InvalidRequest(f"That message has several rules. Name one of them: {', '.join(own)}.")
    return found[0]


def keep(site: Site, rule: BriefEntry, reach: Reach) -> Remembered:
    """It is dismissed too, or it would come back once its memory is forgotten."""
    kept = remember(site, Wish(rule.text, tags=["rule"], reach=reach, writer=Writer(session=rule.session)))
    kept.warnings = list(dict.fromkeys(kept.warnings + dismiss(site, rule)))
    return kept


def dismiss(site: Site, rule: BriefEntry) -> list[str]:
    """Returns what kept the index behind."""
    with site.project.changing() as record:
        record.dismissed_rules = sorted({*record.dismissed_rules, rule_id(rule.text)})
    return site.refresh()
