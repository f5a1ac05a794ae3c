"""What to build: the settings, amberdex.toml, and the command line on top of it."""

from amberdex_pipeline.config.file import CONFIG_FILE, load
from amberdex_pipeline.config.settings import FORMATS, PAGE_ROLES, Config, Source, scope_fault

__all__ = ["CONFIG_FILE", "FORMATS", "PAGE_ROLES", "Config", "Source", "load", "scope_fault"]
