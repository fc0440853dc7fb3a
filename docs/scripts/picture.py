"""Draws the README's picture from ChromHMM's sample data, in the folder that GENOHMM_DATA names."""

import io
import os
from pathlib import Path

from PIL import Image

from genohmm.methods import chromatin
from genohmm.report.chromatin_figures import stretch_figure

STATES = 10

if __name__ == "__main__":
    marks = Path(os.environ["GENOHMM_DATA"], "chip_seq")
    named = chromatin.name(chromatin.learn(marks, states=STATES).model)
    figure = stretch_figure(chromatin.segment(named.model, marks))
    figure.set_figheight(3.1)
    figure.savefig(image := io.BytesIO(), format="png", dpi=150)
    small = Image.open(image).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    small.save(Path(__file__).parents[1] / "chromatin-states.png", optimize=True)
