"""Getting an index and the function to where they are served."""
