from xml.etree import ElementTree

import numpy as np
from PIL import Image

from genohmm.report.grid_image import write_grid


def test_both_images_show_the_values_and_names_stay_text(tmp_path):
    png, svg = tmp_path / "grid.png", tmp_path / "grid.svg"
    values, marks = np.array([[1, 0.2, np.nan]]), ["<b>&", "H3\0K4", "組"]
    titles = {"title": "</text>", "row_title": "State", "column_title": "Mark"}
    write_grid(png, svg, values, ["1"], marks, **titles, colour=(255, 0, 0))

    root = ElementTree.parse(svg).getroot()
    assert [cell.get("fill") for cell in root.find("{*}g")][:3] == ["#ff0000", "#ffcccc", "#ffffff"]
    assert {text.text for text in root.findall("{*}text")} >= {"<b>&", "H3K4", "組", "</text>"}
    pixels = np.array(Image.open(png))
    full, pale = (np.argwhere((pixels == c).all(axis=2)) for c in ([255, 0, 0], [255, 204, 204]))
    assert len(full) > 100
    assert np.array_equal(pale, full + np.array([0, np.sqrt(len(full))]))
