"""What a query's text asks for: its terms, their likely spellings, or a recap."""
