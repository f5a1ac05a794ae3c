"""The network front ends. Each one only translates requests and responses."""
