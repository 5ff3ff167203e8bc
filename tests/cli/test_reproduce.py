from collections import Counter

import cv2
import pytest

import palmtorch
from palmtorch.data.synthetic.hands import empty_scene, synthetic_hand
from palmtorch.data.synthetic.palms import synthetic_database
from palmtorch.features.magnitudes import GaborMagnitudes
from palmtorch.features.wavelet import CompetitiveIndex
from palmtorch.report import writing


def save(folder, name, image):
    folder.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(folder / f"{name}.png"), image)


def test_the_tables_hold_what_evaluate_measures(cli, tmp_path, monkeypatch):
    data, out = tmp_path / "synthetic", tmp_path / "out"
    for number, sample in enumerate(synthetic_database(10, 4).samples):
        save(data / sample.palm / f"session{sample.session}", number, sample.image)
    encoded = Counter()
    for kind in (GaborMagnitudes, CompetitiveIndex):

        def counting(extractor, rois, call=kind.__call__):
            encoded[extractor] += len(rois)
            return call(extractor, rois)

        monkeypatch.setattr(kind, "__call__", counting)
    found = cli("reproduce", data, "--out", out, "--json").json
    assert list(encoded.values()) == [80, 40, *[80] * 6]  # The 40 probes are timed.
    assert found["skipped"] == []

    tables = found["tables"]
    assert [len(rows) for rows in tables.values()] == [12, 9, 3, 4, 2, 4, 4, 6]
    for table, row, method, protocol, settings in [
        ("ekinci-table-3", 0, "gabor-pca", "ktu", {}),
        ("ekinci-table-4", 1, "gabor-kfd", "cross-session", {}),
        ("tamrakar-table-2", 0, "palmcode", "mixed-session", {}),
        ("tamrakar-table-3", 0, "compindex-pca", "mixed-session", {"wavelet": "db1"}),
    ]:
        result = palmtorch.evaluate(data, method, protocol=protocol, settings=settings)
        measured = tables[table][row]["EER, measured (synthetic)"]
        assert measured == pytest.approx(result.eer, abs=1 / result.impostor_pairs)
    assert tables["tamrakar-table-3"][0]["Rank-1, measured (synthetic)"] == result.rank1
    assert tables["ekinci-table-4"][1]["EER, paper (PolyU-II)"] == 0.00078
    assert "| db7 | 39 | 99.5226% |" in (out / "tables.md").read_text("utf-8")
    assert len(list((out / "plots").glob("*.pdf"))) == 8


def test_a_few_whole_hands_without_sessions_give_what_they_can(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_save_plot", lambda *_: b"")
    for palm in range(3):
        for capture in range(2):
            save(tmp_path / "hands" / str(palm), capture, synthetic_hand(palm, capture).image)
    save(tmp_path / "hands" / "0", 2, empty_scene())
    outcome = cli("reproduce", tmp_path / "hands", "--out", tmp_path / "out")
    assert outcome.status == 0
    for said in (
        "7 whole hands",
        "1 image not acquired",
        "Tables 1 to 3 and Figures 5 to 7 could not be made",
        "first-n stands in for mixed-session",
        "Table III: six wavelets",
    ):
        assert said in outcome.stdout
        assert said in (tmp_path / "out" / "report.html").read_text("utf-8")
    for file in ("report.html", "results.json"):
        assert tmp_path.name not in (tmp_path / "out" / file).read_text("utf-8")
