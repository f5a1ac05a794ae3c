"""The template and the checks of amberdex.toml derive from the settings."""

import re

import pytest

from amberdex._core.errors import InvalidRequest
from amberdex_pipeline.config import Config, load
from amberdex_pipeline.config.file import template
from support import write


def test_every_example_in_the_template_is_valid_and_the_top_ones_are_the_defaults(tmp_path):
    text = re.sub(r'(?m)^# (?=\w+ = |\[|")', "", template())
    config = load(write(tmp_path, {"amberdex.toml": text}) / "amberdex.toml")
    assert [source.include for source in config.sources] == [("docs/", "*.py"), ()]
    assert config.synonyms and config.scopes
    for name in ("model", "rerank", "stemmer", "archived", "redact", "keep_history"):
        assert f"\n{name} = " in text and getattr(config, name) == getattr(Config(), name)


@pytest.mark.parametrize("text", ['file = "a"', "removed = 1", '[[sources]]\npath = "."\nis_private = false'])
def test_a_setting_that_is_no_key_cannot_be_set_in_the_file(tmp_path, text):
    with pytest.raises(InvalidRequest, match="unknown key"):
        load(write(tmp_path, {"amberdex.toml": text}) / "amberdex.toml")
