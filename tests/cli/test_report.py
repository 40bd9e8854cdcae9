"""The report, and the script that repeats the paper."""

import datetime
import json
import random
import re
import subprocess
import urllib.parse
import xml.etree.ElementTree as ElementTree
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    PUMP_RECIPE,
    PUMP_TABLE,
    ROOT,
    SANITIZED,
    WAVES,
    dinn,
    evaluate,
    refused,
    settings,
    write_table,
    write_waves,
)

SVG = "{http://www.w3.org/2000/svg}"
SHORT = settings(
    "model.hidden=[8]",
    "stages=[{kind: point, epochs: 20, rate: 0.02}, {kind: enclose}, {kind: calibrate}]",
)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.source, self.tags, self.links, self.texts = Path(path).read_text(), set(), [], []
        self.feed(self.source)
        self.text = " ".join(self.texts)
        found = re.findall(r"<figure id='(.*?)'>(<svg.*?</svg>\n)", self.source, re.DOTALL)
        self.figures = dict(found)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.texts += [data.strip()] if data.strip() else []


def report(*arguments):
    dinn("report", *arguments, "--out", "r.html")
    page = Page("r.html")
    for svg in page.figures.values():
        ElementTree.fromstring(svg)
        assert not re.search(r"[ 'MLV(-](nan|inf)\b", svg)
    return page


def test_a_page_has_every_part_and_needs_no_other_file(pump_model):
    dinn("cv", PUMP_RECIPE, *SHORT, "--folds", "2", "--out", "folds.json")
    page = report(pump_model, "folds.json", PUMP_TABLE, "--figures", "f")
    assert set(page.figures) >= {
        "coverage-1",
        "predictions-1-1",
        "predictions-2-1",
        "width-by-input-1-1",
        "interval-loss",
        "width-by-layer",
    }
    saved = [
        urllib.parse.unquote(link.removeprefix("data:image/svg+xml;charset=utf-8,"))
        for link in page.links
    ]
    assert saved == list(page.figures.values()) and not page.tags & {"script", "link", "img"}
    assert {path.stem: path.read_text() for path in Path("f").iterdir()} == page.figures
    score = evaluate(pump_model, PUMP_TABLE)["held_out"]
    row = page.texts[page.texts.index("pump") :]
    assert row[1:3] == [f"{score['rows']} held-out rows", f"{score['midpoint_mse']:.3g}"]
    lower, upper = json.loads(row[3])
    assert (
        lower <= score["interval_mse"][0]
        and score["interval_mse"][1] <= upper < 1.01 * score["interval_mse"][1]
    )
    for words in (
        "712 rows, in 2 folds by week",
        "different rows",
        "Trajectory.",
        "Week of 2026-01-05",
        "an aim and no guarantee",
    ):
        assert words in page.text
    assert "Optimum" not in page.text


def test_the_rows_are_drawn_where_they_are():
    _, y = write_waves("t.csv", 100)
    dinn(
        "cv",
        *WAVES,
        *SHORT,
        "--tolerance",
        "0.2",
        "--rows",
        "11-40",
        "--folds",
        "2",
        "--out",
        "c.json",
    )
    drawn = json.loads(Path("c.json").read_text())["targets"][0]["drawn"]
    figure = ElementTree.fromstring(report("c.json").figures["predictions-1-1"])
    dots = [float(dot.get("cy")) for dot in figure.iter(f"{SVG}circle")][:-1]
    line = np.polyfit(y[10:40], dots, 1)
    assert line[0] < 0 and np.polyval(line, y[10:40]) == pytest.approx(dots, abs=0.1)
    for colour, name in (("#d55e00", "upper"), ("#c6def1", "band_upper")):
        tops = [
            float(box.get("y")) for box in figure.iter(f"{SVG}rect") if box.get("fill") == colour
        ]
        assert tops == pytest.approx(np.polyval(line, drawn[name]), abs=0.7)


def test_names_stay_text():
    names = ["<script>alert(1)</script>", "a&b'\"%s%n", "</text></svg>é" + "ü" * 60]
    draw = np.random.default_rng(0)
    write_table("t.csv", {name: draw.uniform(1, 2, 60) for name in names})
    options = ["--data", "t.csv", "--target", names[0], "--tolerance", "1%", *SHORT]
    dinn("train", *options, "--out", "<b>&.h5")
    page = report("<b>&.h5", "--data", "t.csv")
    assert "script" not in page.tags and all(name in page.texts for name in [*names, "<b>&"])
    assert "calibration rows" in page.text


def test_models_of_each_kind_with_and_without_data():
    write_waves("t.csv", 80)
    write_waves("new.csv", 30, seed=1)
    for kind in ("dropout", "gaussian_process"):
        dinn("train", *WAVES, *settings(f"model.kind={kind}"), "--out", f"{kind}.h5")
    page = report("dropout.h5", "gaussian_process.h5", "new.csv")
    assert page.texts.count("30 other rows") == 2 and "Normal interval" in page.texts
    assert "no tolerance that matters" in page.text and "different rows" not in page.text
    assert set(report("dropout.h5").figures) == {"loss"}
    Path("more.csv").write_text(Path("t.csv").read_text() + "0,0,0,0\n")
    assert "it was trained on" in report("dropout.h5", "more.csv").text


def test_the_page_says_when_scores_flatter_or_do_not_compare():
    steps = settings("stages=[{kind: point, epochs: 2}]")
    for seed in (1, 2):
        write_waves("t.csv", 60, seed=seed)
        dinn("cv", *WAVES, *steps, "--out", f"{seed}.json")
    dinn("cv", *WAVES, *steps, "--seed", "5", "--out", "3.json")
    assert "different rows" in report("1.json", "2.json").text
    assert "different rows" not in report("2.json", "3.json").text
    assert "would be lost" in dinn("report", "2.json", "--out", "1.json", code=2).stderr
    dinn("train", *WAVES, *steps, "--seed", "1", "--out", "m.h5")
    dinn("train", *WAVES, *steps, *settings("model.from=m.h5"), "--out", "warm.h5")
    texts = report("m.h5", "warm.h5", "t.csv").texts
    assert texts[texts.index("m") + 1] == "12 held-out rows"
    assert "it was trained on" in texts[texts.index("warm") + 1]


def test_bad_requests(pump_model):
    refused("report", PUMP_TABLE, naming=["needs a model"])
    refused("report", pump_model, PUMP_TABLE, PUMP_RECIPE, naming=["takes one table"])
    refused("report", "absent.h5", naming=["absent.h5: No such file"])
    for text, cause in (
        ('{"a": 1}', "no result of"),
        ('{"kind": "cv", "format_version": 2}', "format_version"),
        ('{"kind": ', "x.json"),
    ):
        Path("x.json").write_text(text)
        refused("report", "x.json", naming=[cause])
    assert "also an input" in dinn("report", "x.json", "--out", "x.json", code=2).stderr


def test_damaged_results_never_crash():
    write_waves("t.csv", 60)
    good = dinn(
        "cv", *WAVES, *SHORT, "--tolerance", "1%", "--folds", "2", "--rows", "1-9", "--json"
    ).stdout
    draw, odd = random.Random(0), [None, 0, -1, 1e308, -1e308, 1e-320, "x", [], {}]

    def damaged(value):
        if draw.random() < 0.04:
            return draw.choice(odd)
        if isinstance(value, dict):
            return {key: damaged(item) for key, item in value.items()}
        return [damaged(item) for item in value] if isinstance(value, list) else value

    names = [f"{i}.json" for i in range(40)]
    for name in names:
        result = {key: damaged(item) for key, item in json.loads(good).items()}
        Path(name).write_text(json.dumps(result | {"kind": "cv", "format_version": 1}))
    assert len(report(*names).figures) > 40


@pytest.mark.skipif(SANITIZED, reason="it takes too long")
def test_the_papers_script_on_a_small_table():
    draw, names = (
        np.random.default_rng(0),
        ["PT08.S2(NMHC)", "PT08.S3(NOx)", "PT08.S4(NO2)", "PT08.S5(O3)", "T", "RH", "AH"],
    )
    columns = {name: draw.uniform(1, 2, 40).round(3) for name in names}
    days = [datetime.date(2004, 3, 8) + datetime.timedelta(weeks=i // 2) for i in range(40)]
    write_table("t.csv", columns | {"CO(GT)": columns["T"] + columns["RH"], "Date": days})
    command = [ROOT / "scripts/reproduce-paper", "--data", "t.csv", "--out", "out", "--quick"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout == Path("out/tables.md").read_text()
    scores = json.loads(Path("out/folds/Gaussian process.json").read_text())["scores"]
    assert f"| Gaussian process |  | {scores['mean_mse']:.3f} ± " in done.stdout
    assert (
        Path("out/figures/curves/interval-loss-early.svg").exists()
        and "MC dropout with jitter" in Page("out/report.html").texts
    )
