"""Benchmarks: the collection beside a script of the documented procedure, and its growth."""
