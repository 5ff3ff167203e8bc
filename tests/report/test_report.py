import csv
import json
import shutil
import warnings
from dataclasses import replace

import numpy as np
import pytest
import torch

import palmtorch
from palmtorch import Database, InputError
from palmtorch.data.database import Sample
from palmtorch.data.synthetic.palms import synthetic_database
from palmtorch.metrics.rates import ErrorRates
from palmtorch.metrics.summary import named_results
from palmtorch.report import plots, write_report
from palmtorch.report.folder import ReportFolder
from palmtorch.report.style import drawable

NAMES = {"1": "<b>=1+1", "2": "=1+1", "3": "</td><script>alert(1)</script>", "4": "@掌\udcff"}
METHOD = "_$\\frac{$ <i>掌"


@pytest.fixture(scope="module")
def result():
    samples = [
        replace(it, palm=NAMES.get(it.palm, it.palm), name=f"{NAMES.get(it.palm, '')}{it.name}")
        for it in synthetic_database(6, 3).samples
    ]
    samples.append(Sample(np.zeros((128, 128), np.uint8), "=<b>black", "5", 2))
    return palmtorch.evaluate(Database(samples, "<b>palms", "test"), torch.nn.AvgPool2d(16))


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        named = {METHOD: result, "=other": result}
        write_report(named, folder, pictures=True, scores=["bob", "pyeer"], command="<b>run")
    return folder


def read_csv(file):
    with file.open(newline="", encoding="utf-8-sig") as text:
        return list(csv.DictReader(text))


def test_the_plots_are_saved_for_a_paper(folder):
    for name in ("det", "roc", "det-per-palm", "cmc", "open-set", "distributions"):
        assert (folder / "plots" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        pdf = (folder / "plots" / f"{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF")
        assert b"/Type3" not in pdf


def test_the_tables_and_the_json_hold_the_results_own_figures(folder, result):
    row = read_csv(folder / "tables" / "per-comparison.csv")[0]
    assert float(row["EER: low"]) < float(row["EER"]) == result.eer < float(row["EER: high"])
    assert row["FNMR at FMR 1e-6"] == ""
    assert float(read_csv(folder / "tables" / "per-palm.csv")[0]["EER"]) == result.per_palm.eer
    [failure] = read_csv(folder / "tables" / "failures.csv")
    assert failure == {"Image": "'=<b>black", "Reason": result.failures[0].reason}
    saved = json.loads((folder / "results.json").read_text())
    assert saved["results"][0]["intervals"]["per_comparison"]["eer"]["low"] == float(
        row["EER: low"]
    )
    assert saved["environment"]["torch"] == torch.__version__


def test_no_csv_holds_a_formula(folder):
    cells = {
        (heading, cell)
        for file in folder.rglob("*.csv")
        for row in read_csv(file)
        for heading, cell in row.items()
    }
    assert {("Probe's palm", "<b>=1+1"), ("probe_subject_id", "<b>=1+1")} <= cells
    assert not [cell for _, cell in cells if cell.startswith(("=", "+", "@"))]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_a_browser_names_stay_text_and_nothing_else_is_loaded(folder):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page, requests = browser.new_page(viewport={"width": 390, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((folder / "report.html").as_uri())
        assert page.locator("b, i, script").count() == 0
        text = page.inner_text("body")
        assert all(name in text for name in (NAMES["1"], NAMES["3"], METHOD, "<b>run"))
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert [url for url in requests if not url.startswith("data:")] == [page.url]


def test_palms_are_pictured_and_scores_exported_only_on_request(folder, result, tmp_path):
    assert "data:image/png" in (folder / "report.html").read_text()
    page = write_report(result, tmp_path).read_text()
    assert "data:image/png" not in page
    assert "<b>" not in page
    assert not (tmp_path / "scores").exists()


def test_a_label_is_drawn_as_it_reads():
    assert drawable("Öl 掌") == "Öl \\u638c"
    assert len(drawable("x" * 500)) < 50
    rates = ErrorRates.of(torch.tensor([0.0, 2]), torch.tensor([1.0, 3]))
    [legend] = plots.roc({"_a": rates, "$x$": rates}).legends
    assert [text.get_text().strip() for text in legend.get_texts()] == ["_a", "$x$"]
    assert not any(text.get_parse_math() for text in legend.get_texts())


def test_the_roc_passes_through_the_true_points():
    rates = ErrorRates.of(torch.tensor([1.0, 2, 4, 6]), torch.tensor([3.0, 5, 7, 8, 9]))
    [line] = plots.roc({"a": rates}).axes[0].lines
    points = {tuple(point) for point in line.get_xydata().round(6).tolist()}
    assert {(0.2, 0.5), (0.2, 0.75), (0.4, 0.75), (0.4, 1), (1, 1)} <= points


def test_results_of_the_same_method_get_their_own_names(result):
    assert list(named_results([result, result])) == ["AvgPool2d", "AvgPool2d-2"]
    with pytest.raises(InputError, match="one or more results"):
        named_results([])


def write(folder, files, overwrite=False):
    with ReportFolder(folder, overwrite).draft() as draft:
        for name, text in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text)


def test_only_an_earlier_report_is_replaced_and_only_on_request(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    write(tmp_path, {"report.html": "old", "scores/old.txt": "old"})
    with pytest.raises(InputError, match="--overwrite"):
        ReportFolder(tmp_path)
    write(tmp_path, {"report.html": "new"}, overwrite=True)
    left = {it.name: it.read_text() for it in tmp_path.rglob("[!.]*") if it.is_file()}
    assert left == {"thesis.tex": "mine", "report.html": "new"}


@pytest.mark.parametrize("name", ["report.html", "results.json", "plots/mine.png", "scores"])
def test_a_file_of_the_users_is_never_replaced(tmp_path, name):
    write(tmp_path, {"report.html": "ours", "plots/det.png": "ours"})
    (tmp_path / name).write_text("edited")
    with pytest.raises(InputError, match=name):
        ReportFolder(tmp_path, overwrite=True)


def test_a_failed_report_leaves_the_earlier_one(tmp_path):
    write(tmp_path, {"report.html": "old"})
    before = sorted(tmp_path.iterdir())
    with pytest.raises(TypeError):
        write(tmp_path, {"report.html": "new", "results.json": None}, overwrite=True)
    assert sorted(tmp_path.iterdir()) == before
    assert (tmp_path / "report.html").read_text() == "old"
