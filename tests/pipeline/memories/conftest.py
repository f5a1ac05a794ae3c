from projects import home, shop  # noqa: F401
