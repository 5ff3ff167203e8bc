"""The examples in docs/own-method.md, run as they are printed."""

import re
from pathlib import Path

import cv2
import pytest

from palmtorch.data.synthetic.palms import synthetic_database

PAGE = Path(__file__).parents[2] / "docs" / "own-method.md"


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, sample in enumerate(synthetic_database(6, 3).samples):
        folder = tmp_path / "palms" / sample.palm / f"session{sample.session}"
        folder.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / f"{number}.png"), sample.image)

    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        exec(example, names)

    for result in (names["network_result"], names["result"]):
        assert (result.genuine_pairs, result.impostor_pairs) == (54, 270)
    assert names["result"].eer < 0.3
    assert names["loaded"].fingerprint == names["mine"].fingerprint
    assert names["loaded"].mean.cpu().numpy() == pytest.approx(names["mine"].mean.cpu().numpy())
    page = (tmp_path / "comparison" / "report.html").read_text("utf-8")
    assert all(name in page for name in ("my network", "thumbnail", "elastic"))
