"""The chunks worth scoring: those that the filters allow, and that the query's words or its meaning find."""
