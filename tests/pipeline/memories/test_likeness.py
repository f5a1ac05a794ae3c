import pytest

from amberdex._core.text.analyzer import Analyzer
from amberdex_pipeline.memories.likeness import relation_of


@pytest.mark.parametrize(
    ("one", "other", "relation"),
    [
        ("Run the linter first.", "run the  linter first", "duplicate"),
        ("Always run the linter before a commit.", "Run the linter before committing.", "near-duplicate"),
        ("Retry a payment 3 times.", "Payments are retried three times.", "near-duplicate"),
        ("Use pnpm, not npm, for installs.", "Use pnpm for installs.", "near-duplicate"),
        ("Don't mock the database.", "Never mock the database in tests.", "near-duplicate"),
        ("The timeout is 30 seconds.", "The timeout is 60 seconds.", "contradiction"),
        ("The timeout is 30s.", "The timeout is 60s.", "contradiction"),
        ("The port is 8080.", "The port is 9090.", "contradiction"),
        ("We need Python 3.11.", "We need Python 3.12.", "contradiction"),
        ("Always squash commits.", "Never squash commits.", "contradiction"),
        ("Use tabs, not spaces.", "Use spaces, not tabs.", "contradiction"),
        ("Deploys need a review.", "Be brief. Deploys don't need a review. Ask Ada about billing.", "contradiction"),
        ("Never push to main.", "Never mock the database.", None),
        ("The upload timeout is 30 seconds.", "The cache holds 60 entries.", None),
        ("Use pnpm.", "Use tabs.", None),
    ],
)
def test_how_two_memories_relate(one, other, relation):
    assert relation_of(one, other, Analyzer()) == relation_of(other, one, Analyzer()) == relation
