from binary_files import save
from saved_files import SAMPLES


def test_a_rounded_percentage_gives_the_nearest_count(tmp_path):
    sample = SAMPLES["bedMethyl"]
    *_, counts = sample.read(save(tmp_path, "m", sample.text.replace("4\t25.0", "3\t33.33")))
    assert counts[0] == [1, 3, 2, 2]
