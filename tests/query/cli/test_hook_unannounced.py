"""Moments that an agent announces late, or not at all."""

from amberdex._moments.event import Event
from amberdex._moments.told import Ledger, Told
from more_transcripts import gemini, gemini_header
from support import jsonl


def test_each_summary_of_gemini_starts_the_ledger_anew_and_is_owed_a_retelling_once(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    transcript, lines = tmp_path / "session-a.jsonl", [gemini_header()]

    def ledger_after(*more):
        lines.extend(more)
        transcript.write_text(jsonl(lines))
        return Ledger(Event("prompt", "gemini", "g", transcript=str(transcript)))

    ledger_after().add({"0a1b2c3d"})
    quoted = gemini("1", "user", [{"text": "What is a <state_snapshot>?"}])
    assert ledger_after(quoted).read() == Told(frozenset({"0a1b2c3d"}))
    for id in "23":
        ledger = ledger_after(gemini(id, "user", [{"text": "<state_snapshot>Recap</state_snapshot>"}]))
        told = ledger.read()
        assert (told.keys, told.owed) == (frozenset(), "compacted") and told.compacted_at
        ledger.owe(None)
        ledger.add({"0a1b2c3d"})
        assert ledger_after(quoted).read() == told._replace(keys=frozenset({"0a1b2c3d"}), owed=None)


def test_copilots_first_prompt_is_owed_the_brief_before_its_start_is_heard(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    prompt = Event("prompt", "copilot", "c")
    assert Ledger(prompt).read().owed == "start"
    Ledger(prompt).owe(None)
    assert Ledger(prompt).read().owed is None
