"""`remember` and `forget`: memories that the user or an agent writes, one Markdown file each."""
