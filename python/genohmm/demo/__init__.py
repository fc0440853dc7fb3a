"""Analyses that need no download: simulated inputs for every method, and phage lambda."""
