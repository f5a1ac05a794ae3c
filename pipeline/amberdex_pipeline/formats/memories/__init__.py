"""The stores of memory tools."""
