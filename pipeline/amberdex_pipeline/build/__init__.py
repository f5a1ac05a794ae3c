"""The steps in order, and the commands' ways into them."""
