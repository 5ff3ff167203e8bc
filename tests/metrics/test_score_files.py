import csv
import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

import palmtorch
from palmtorch import Database, InputError
from palmtorch.data.synthetic.palms import synthetic_rois
from palmtorch.metrics.scorefiles import columns
from palmtorch.metrics.scorefiles.scored import read_scores
from palmtorch.report import export
from palmtorch.tables import csv_cell

PALMS = ["<b>=1+1", "=1+1", "'=1+1", 'a "b", c', "掌", "007", "7", "-1", "@x", "two\nlines"]
ROWS = [
    ("a", "a", "a1", 0.9),
    ("b", "a", "a1", 0.25),
    ("a", "a", "a2", 0.35),
    ("b", "a", "a2", 0.5),
    ("a", "b", "b1", 0.125),
    ("b", "b", "b1", 0.8),
    ("a", "c", "c1", 0.1),
    ("b", "c", "c1", 0.2),
]
HEADER = "bio_ref_subject_id,probe_subject_id,probe_key,score"


def table(delimiter=",", header=HEADER, mark="."):
    rows = [[*names, str(score).replace(".", mark)] for *names, score in ROWS]
    return "".join(delimiter.join(row) + "\n" for row in [header.split(","), *rows] if any(row))


def written(folder, text, name="scores.csv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.fixture(params=[1, 10**6], ids=["line by line", "whole"])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(columns, "_BLOCK_CHARACTERS", request.param)


@pytest.fixture(scope="module", params=["cross-session", "all-pairs"])
def exported(request, tmp_path_factory):
    rois = synthetic_rois(len(PALMS), 3).reshape(-1, 128, 128)
    database = Database.from_images(rois, np.repeat(PALMS, 6), [1, 1, 1, 2, 2, 2] * len(PALMS))
    result = palmtorch.evaluate(database, torch.nn.AvgPool2d(16), protocol=request.param)
    folder = tmp_path_factory.mktemp("scores")
    export.export_scores(result, export.FORMATS, folder, "m")
    return result, folder


def test_scikit_learn_gets_our_eer_from_the_export(exported):
    result, folder = exported
    genuine, impostor = (np.loadtxt(folder / f"m-{kind}.txt") for kind in ("genuine", "impostor"))
    assert (len(genuine), len(impostor)) == (result.genuine_pairs, result.impostor_pairs)
    assert np.array_equal(np.unique(genuine), result.per_comparison.genuine.values.unique().cpu())
    truth = np.arange(len(genuine) + len(impostor)) < len(genuine)
    fmr, accepted, _ = roc_curve(truth, -np.r_[genuine, impostor], drop_intermediate=False)
    closest = np.abs(fmr - (1 - accepted)).argmin()
    assert result.eer > 0
    assert (fmr + 1 - accepted)[closest] / 2 == pytest.approx(result.eer, abs=1 / len(genuine))


def test_bobs_file_keeps_names_apart_and_as_text(exported):
    result, folder = exported
    with (folder / "m-bob.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    names = {row["probe_subject_id"] for row in rows}
    assert len(names) == len(PALMS)
    assert {"<b>=1+1", "'=1+1", "''=1+1", "'-1", "'@x", 'a "b", c'} <= names
    genuine = [float(r["score"]) for r in rows if r["probe_subject_id"] == r["bio_ref_subject_id"]]
    assert len(genuine) == result.genuine_pairs
    assert -max(genuine) == result.per_comparison.genuine.values[0]


def test_our_exports_read_back_to_the_same_figures(exported):
    result, folder = exported
    lists = read_scores(folder / "m-genuine.txt", folder / "m-impostor.txt", kind="distance")
    bob = read_scores(folder / "m-bob.csv", kind="similarity")
    assert lists.eer == bob.eer == result.eer
    assert lists.method == bob.method == "m"
    if result.protocol == "all-pairs":
        assert bob.searches is None
        return
    assert bob.searches.cmc.equal(result.cmc.cpu())
    assert bob.searches.per_palm.eer == result.per_palm.eer
    assert bob.searches.fnir_at_fpir == result.searches.fnir_at_fpir
    low, high, _ = bob.findings.intervals["eer"]
    assert low < result.eer < high


def test_an_export_that_cannot_fit_is_refused(exported, monkeypatch):
    result, folder = exported
    with pytest.raises(InputError, match="past the limit"):
        export.check_export(["bob"], result.comparisons.reader.samples, [10**9], folder)
    monkeypatch.setattr(export, "MAX_PAIRS", 10**18)
    with pytest.raises(InputError, match="GB are free"):
        export.check_export(["bob"], result.comparisons.reader.samples, [10**17], folder)


@given(st.text("=+-@';\t\n \",a1掌"))
def test_a_cell_is_never_a_formula_and_loses_nothing(text):
    [[cell]] = csv.reader([csv_cell(text)])
    parts = re.split("([;\t\r\n])", cell)  # Where some spreadsheet would start a new cell.
    assert not any(part.lstrip().startswith(("=", "+", "-", "@")) for part in parts)
    assert "".join(part.removeprefix("'") for part in parts) == text


@pytest.mark.parametrize(
    "text",
    [
        table(),
        table(";", mark=","),
        table("\t"),
        table(", "),
        table(" ", header=""),
        "# a comment\n" + table("  ", header=""),
        table(" ", header="claimed_id,real_id,test_label,score"),
        "\ufeff" + table().replace("\n", "\r\n"),
        "sep=;\nMy scores;;;\n;;;\n" + table(";") + ";;;\n\n",
        table(header="Bio ref subject ID, Probe Subject ID ,probe_template_id,SCORE"),
        table().replace("\n", ",\n"),
        table().replace("\n", "\r"),
        table().replace("\n", "\r\r\n"),
        table().replace("\n", "\r", 3),
        table(" ", header="").replace("\n", "\r", 3),
        table("\u00a0,\u00a0").replace("\n", "\u00a0\n"),
        re.sub(r"0\.(\d+)", r'"0,\1"', table(", ")),
        table(" ", header="claimed_id,real_id,test_label,score "),
        table(" ", header="# claimed_id,real_id,test_label,score"),
        table().replace("\n", ",x\n").replace(",x", ',"age, years"', 1),
        table().replace("score", '"score'),
        table().replace("c1", '"c, 1"'),
        table() + '"\n"\n',
        "x^2 distances\n" + table(),
        "x^2 distances\n" + table(" "),
        pytest.param("title" * 30_000 + "\n" + table(), id="long title"),
        table().replace(",c1", ',c"1').replace("b,b,", 'b, "b" ,'),
        table().replace("\na,", "\n\u00e9,").replace(",a,", ",e\u0301,"),
        '"' + table('","').replace("\n", '"\n"')[:-1],
        "".join(f"{ref} model {palm} {key} {score}\n" for ref, palm, key, score in ROWS),
    ],
)
@pytest.mark.usefixtures("any_block_size")
def test_each_form_of_table_gives_the_same_result(tmp_path, text):
    read = read_scores(written(tmp_path, text))
    assert read.kind == "similarity"
    assert (-read.distances).tolist() == [score for *_, score in ROWS]
    assert read.eer == pytest.approx((1 / 3 + 1 / 5) / 2)
    assert read.searches.rank1 == pytest.approx(2 / 3)
    assert read.searches.strangers == "never enrolled"


@pytest.mark.parametrize(
    "text",
    [
        "genuine,distance\n1,0.1\nTRUE,0.2\n0,0.5\nimpostor,0.6\n0,0.7\n",
        "1 0.1\n1 0.2\n-1 0.5\n-1 0.6\n-1 0.7\n",
    ],
)
def test_a_label_may_stand_in_for_the_palms(tmp_path, text):
    read = read_scores(written(tmp_path, text))
    assert (read.kind, read.eer, len(read.per_comparison.genuine)) == ("distance", 0, 2)
    assert not read.findings.intervals


@pytest.mark.parametrize(
    "text",
    [
        "0.1\n0.25\n0.3",
        "\ufeffScore\r\n0,1\r\n0,25\r\n\r\n0,3\r\n",
        "Run of May 2024\nscore\n0.1\n0.25\n0.3\n",
        "0.1\r0.25\n0.3\r\r\n",
        "\u00a00.1\u00a0\n0.25\n0.3\n",
        "x^2\n0.1\n0.25\n0.3\n",
        '0.1\n12 ""\n0.25\n0.3\n',
        "Experiment 2\n0.1\n0.25\n0.3\n",
        "a b 1e-1\na c 2.5E-01\n# d\na d 0.3\n",
        '"0,1";\n"0,25";\n"0,3";\n',
    ],
)
def test_each_form_of_list_gives_the_same_scores(tmp_path, text):
    impostor = written(tmp_path, "1\n2\n3\n4\n", "impostor.txt")
    assert read_scores(written(tmp_path, text), impostor).distances[:-4].tolist() == [
        0.1,
        0.25,
        0.3,
    ]


def test_missing_scores_are_counted_and_named(tmp_path):
    read = read_scores(written(tmp_path, table() + "a,d,d1,nan\nb,d,d1,\n"))
    assert len(read.distances) == len(ROWS)
    assert "2 comparisons without a score, and so in no rate: line 10, 11" in read.notes[0]


def test_an_empty_score_in_a_list_is_counted_and_named(tmp_path):
    read = read_scores(written(tmp_path, '0.1\n12 ""\n'), written(tmp_path, "1\n2\n", "impostor"))
    assert "1 comparison without a score, and so in no rate: line 2" in read.notes[0]


def test_scores_closer_than_float32_are_not_tied(tmp_path):
    rows = [f"{ref} {palm} {key} {1 + score * 1e-12!r}\n" for ref, palm, key, score in ROWS]
    assert read_scores(written(tmp_path, "".join(rows))).searches.rank1 == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table() + "a,b,b2,high\n", "line 10: 'high' is not a finite number"),
        (table() + "a,b,b2,inf\n", "line 10: 'inf' is not a finite number"),
        (table() + "a,b,b2,0,5\n", "line 10: 5 cells, not 4"),
        (table() + '\na,b,"b\n2",1\na,b,b3,x\n', "line 13: 'x'"),
        (table() + "a,b\n", "line 10: 2 cells, not 4"),
        (table() + "a,b,b2", "line 10: 3 cells, not 4"),
        ("label,score,note\n1,0.5,a\n0,0.", "line 3: 2 cells, not 3"),
        (table() + "a,b,b2,0.5,,oops\n", "line 10: 6 cells, not 4"),
        (table() + 'a,b,"b,2",0.5,,,oops\n', "line 10: 7 cells, not 4"),
        (table() + "a,b\0,b2,0.5\n", "line 10: it holds a NUL byte"),
        (table() + "\0\0\0", "line 10: it holds a NUL byte"),
        ("1 0.1\n-1 0.5\x007\n", "line 2: it holds a NUL byte"),
        (table() + "a,,b2,0.5\n", "line 10: a subject is missing"),
        (table(";") + "a;b;b2;1,234\n", "line 10: the comma in '1,234'"),
        ("label;score\n1;1,234\n0;987\n", "line 2: the comma in '1,234'"),
        ("label,score\n1,0.5\n2,0.4\n", "line 3: '2' is neither genuine"),
        ("label,score,distance\n1,0.5,0.5\n", "columns score and distance"),
        ("probe_key,score\na,0.5\n", "nothing says which pairs are genuine"),
        ("label,score\n1,0.5\n", "no impostor pair"),
        (HEADER, "holds no scores"),
        ("0.1\n0.2\n", "use --genuine and --impostor"),
        ("", "not a score file"),
    ],
)
@pytest.mark.usefixtures("any_block_size")
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"scores.csv.*{message}"):
        read_scores(written(tmp_path, text))


def test_chunks_are_judged_as_one_file(tmp_path, monkeypatch):
    monkeypatch.setattr(columns, "_BLOCK_CHARACTERS", 1)
    monkeypatch.setattr(columns, "_BLOCK_ROWS", 1)
    rows = ["\u00e9;\u00e9;1;0,125", 'b;\u00e9;"1;";nan', "b;b;2;0,25", "b;e\u0301;1;2"]
    text = "\n".join([HEADER.replace(",", ";"), *rows, ""])
    read = read_scores(written(tmp_path, text), kind="distance")
    assert read.distances.tolist() == [0.125, 0.25, 2]  # Line 4 shows that 0,125 is not 125.
    assert read.identities.probes[0] == read.identities.probes[2]
    assert read.notes[0].endswith("in no rate: line 3")
    with pytest.raises(InputError, match="line 2: the comma in '0,125'"):
        read_scores(written(tmp_path, text + "b;b;3;0.5\n"))
    with pytest.raises(InputError, match="line 7: 'high' is not a finite number"):
        read_scores(written(tmp_path, text + "b;;3;0.5\nb;b;4;high\nb;b;5;low\n"))


def test_an_error_deep_in_a_list_has_its_line_number(tmp_path):
    long = written(tmp_path, "title\n\n" + "0.5\n" * 20_000 + "\nO.5\n", "long.txt")
    with pytest.raises(InputError, match=r"long.txt, line 20004: 'O.5'"):
        read_scores(written(tmp_path, "0.1\n"), long)
    long.write_bytes("0.5\n".encode("utf-16"))
    with pytest.raises(InputError, match="not UTF-8"):
        read_scores(written(tmp_path, "0.1\n"), long)


def test_the_direction_is_never_guessed_in_silence(tmp_path):
    few, many = written(tmp_path, "1\n2\n", "few"), written(tmp_path, "5\n6\n7\n8\n", "many")
    assert "taken for a distance" in read_scores(few, many).notes[0]
    assert "worse than chance" in read_scores(few, many, kind="similarity").notes[0]
    with pytest.raises(InputError, match=r"as if exchanged.*--kind"):
        read_scores(many, few)
    with pytest.raises(InputError, match=r"overlap too much.*--kind"):
        read_scores(written(tmp_path, "5.5\n7.5\n"), many)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5 0.6\n0.8 0.9\n", "it holds several scores"),
        ("0\n0.5\n0.6\n", "0 may be a heading"),
        ("0.5\x007\n", ".* is not a finite number"),
        ("\0\0\0", ".* is not a finite number"),
    ],
)
def test_a_list_that_would_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=f"impostor.txt, line 1: {message}"):
        read_scores(written(tmp_path, "0.1\n"), written(tmp_path, text, "impostor.txt"))


def test_an_image_scored_against_itself_is_noted(tmp_path):
    rows = "a a1 a a1 0\na a1 a a2 0.1\nb b1 a a1 0.9\nb b1 a a2 0.8\n"
    assert "both sides of 1 pair." in read_scores(written(tmp_path, rows)).notes[0]
