"""The names in an index's folder. They are apart from the manifest, whose imports a hook cannot afford."""

DEFAULT_FOLDER = ".amberdex"
MANIFEST = "manifest.json"
