"""Whole analyses on data that need no download. Each module has a `run` and a `write`."""
