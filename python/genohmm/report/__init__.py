"""Figures, the HTML report, and the writer of a result's output folder."""
