"""The randomised search."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import dinn, refused, settings, write_waves

RECIPE = """
data: {file: t.csv, targets: [y]}
stages: [{kind: point, optimizer: sgd, clip: 0}]
cv: {folds: 2}
search:
  trials: 12
  ranges:
    model.hidden: {choice: [[4], [8, 8]]}
    stages.0.rate: {log: [1e-3, 100]}
    stages.0.epochs: {whole: [5, 20]}
    stages.0.l1: {uniform: [0, 1e-3]}
"""


@pytest.fixture(autouse=True)
def recipe(in_empty_folder):
    write_waves("t.csv", 100)
    Path("r.yaml").write_text(RECIPE)


def search(*options, out="best.yaml", code=0):
    return json.loads(dinn("search", "r.yaml", *options, "--out", out, "--json", code=code).stdout)


def test_the_best_trial_becomes_a_recipe():
    Path("elsewhere").mkdir()
    result = search(out="elsewhere/best.yaml")
    assert {t["ending"] for t in result["trials"]} == {"done", "blew up"}
    assert result["best"]["score"] == min(
        t["score"] for t in result["trials"] if t["ending"] == "done"
    )
    for trial in result["trials"]:
        drawn = dict(pair.split("=") for pair in trial["settings"])
        assert (
            1e-3 <= float(drawn["stages.0.rate"]) <= 100
            and 5 <= int(drawn["stages.0.epochs"]) <= 20
        )
        assert 0 <= float(drawn["stages.0.l1"]) <= 1e-3 and drawn["model.hidden"] in (
            "[4]",
            "[8, 8]",
        )
        assert (trial["score"] is None) == ("up in epoch" in trial["outcome"])
    assert "search" not in Path("elsewhere/best.yaml").read_text().replace(str(Path.cwd()), "")
    again = json.loads(dinn("cv", "elsewhere/best.yaml", "--json").stdout)
    assert again["scores"]["interval_mse"][1] == result["best"]["score"]
    dinn("train", "elsewhere/best.yaml", "--out", "m.h5")
    dinn("report", *Path("elsewhere/best.yaml.trials").iterdir(), "--out", "r.html")


def test_parts_and_resumed_runs_give_the_whole_search():
    whole = search(out="whole.yaml")
    assert search("--part", "1/3")["trials_left"] == 8
    assert search("--part", "0/3")["trials_left"] == 4 and not Path("best.yaml").exists()
    assert search("--part", "2/3") == whole
    assert Path("best.yaml").read_text() == Path("whole.yaml").read_text()
    assert 'file: "t.csv"' in Path("best.yaml").read_text()

    Path("best.yaml.trials/trial-5.json").unlink()
    log = dinn("search", "r.yaml", "--trials", "13", "--out", "best.yaml").stderr
    assert [line.split("/")[0] for line in log.splitlines() if line.startswith("trial ")] == [
        "trial 5",
        "trial 13",
    ]
    assert search() == whole


@pytest.mark.parametrize(
    "change",
    [
        settings("stages.0.batch=9"),
        ["--folds", "3"],
        ["--tolerance", "1%"],
        ["--data", "other.csv"],
    ],
)
def test_another_searchs_trials_are_not_mixed_in(change):
    write_waves("other.csv", 100, seed=1)
    search("--trials", "4")
    before = Path("best.yaml").read_text()
    assert (
        "another search" in dinn("search", "r.yaml", *change, "--out", "best.yaml", code=2).stderr
    )
    assert Path("best.yaml").read_text() == before
    shutil.copy("t.csv", "moved.csv")
    search("--trials", "4", "--data", "moved.csv")


def test_settings_that_do_not_go_together_are_a_result():
    result = search(
        *settings("search.ranges={stages.0.l2: {uniform: [0, 20]}}", "stages.0.epochs=2")
    )
    assert {t["ending"] for t in result["trials"]} == {"done", "refused"}


def test_no_recipe_if_every_trial_blows_up():
    result = search(*settings("search.ranges={stages.0.rate: {log: [1e3, 1e4]}}"), code=3)
    assert "best" not in result and not Path("best.yaml").exists()


@pytest.mark.parametrize(
    ("ranges", "naming"),
    [
        ("", ["no search.ranges"]),
        ("{stages.0.rat: {log: [1, 2]}}", ["search.ranges", "did you mean 'rate'"]),
        ("{stages.7.rate: {log: [1, 2]}}", ["no place"]),
        ("{data.features: {choice: [a]}}", ["only keys such as"]),
        ("{stages.0.rate: [1, 2]}", ["expected {uniform"]),
        ("{stages.0.rate: {log: [0, 1]}}", ["expected a number"]),
        ("{stages.0.rate: {uniform: [2, 1]}}", ["the lower first"]),
        ("{stages.0.rate: {choice: []}}", ["empty"]),
        ("[1]", ["expected keys"]),
    ],
)
def test_bad_ranges(ranges, naming):
    refused("search", "r.yaml", *settings(f"search.ranges={ranges}"), naming=naming)


def test_bad_parts_and_outputs():
    refused("search", "r.yaml", "--part", "4/3", naming=["--part"])
    assert "also an input" in dinn("search", "r.yaml", "--out", "r.yaml", code=2).stderr


def test_a_recipe_names_no_file_that_the_search_did_not_read():
    options = ["--data", "-", "--trials", "4", "--out", "best.yaml"]
    dinn("search", "r.yaml", *options, input=Path("t.csv").read_text())
    refused("train", "best.yaml", naming=["no data"])
