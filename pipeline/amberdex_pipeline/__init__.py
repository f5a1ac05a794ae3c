"""The write side of amberdex. Private: its public interface is the `amberdex` command."""
