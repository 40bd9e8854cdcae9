"""Classifiers: their targets, images, outputs and scores."""

import gzip
import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import stems
from graphs import save_chain
from helpers import (
    arrays,
    column,
    dinn,
    evaluate,
    predict,
    refused,
    same_arrays,
    settings,
    write_table,
)

LABELS = np.array(["ok", "worn", "a=b"])
QUICK = settings("model.hidden=[16]", "stages=[{kind: bounds, epochs: 60, rate: 0.02}]")


def write_blobs(classes, rows=150):
    draw, own = np.random.default_rng(0), np.arange(rows) % classes
    x = np.array([[0, 0], [3, 0], [0, 3]])[own] + draw.normal(0, 0.7, (rows, 2)).round(3)
    write_table("t.csv", {"u": x[:, 0], "v": x[:, 1], "state": LABELS[own]})
    return x, LABELS[own]


def train(*options):
    dinn(
        "train",
        "--data",
        "t.csv",
        "--target",
        "state",
        "--tolerance",
        0.3,
        *QUICK,
        *options,
        "--out",
        "m.h5",
    )
    return [
        name.removeprefix("state=")
        for name in json.loads(dinn("info", "m.h5", "--json").stdout)["targets"]
    ]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("method", ["box", "affine"])
def test_no_class_that_is_ruled_out_can_win(classes, method):
    (x, y), names = write_blobs(classes), train()
    assert sorted(names) == sorted(LABELS[:classes])
    rows, model = predict("m.h5", "t.csv", "--method", method), stems.load("m.h5")
    steps = np.linspace(-0.2999, 0.2999, 5)
    tried = np.array(
        [stems.softmax(stems.outputs(model, x + np.array([a, b]))) for a in steps for b in steps]
    )
    for c, name in enumerate(names):
        lower, upper = (column(rows, f"state={name}_{end}") for end in ("lower", "upper"))
        assert np.all(
            (lower >= 0) & (lower <= tried[..., c]) & (tried[..., c] <= upper) & (upper <= 1)
        )
    possible = [set(row["possible"].split("|")) for row in rows]
    assert all(
        {names[c] for c in won} <= own for won, own in zip(tried.argmax(2).T, possible, strict=True)
    )
    assert [row["class"] for row in rows] == [names[c] for c in tried[12].argmax(1)]
    scores = evaluate("m.h5", "t.csv", "--method", method)["all"]
    assert scores["accuracy"] == pytest.approx(np.mean([row["class"] for row in rows] == y))
    assert scores["certified_accuracy"] == pytest.approx(
        np.mean([own == {c} for own, c in zip(possible, y, strict=True)])
    )
    assert 0.6 < scores["certified_accuracy"] < scores["accuracy"]


def test_softmax_bounds_are_attained_by_a_linear_model():
    x, _ = write_blobs(2)
    names = train("--set", "model.hidden=[]", "--precision", "float64")
    rows, model = predict("m.h5", "t.csv", "--method", "box"), stems.load("m.h5")
    corners = np.array(
        [
            stems.softmax(stems.outputs(model, x + np.array([a, b])))[:, 0]
            for a in (-0.3, 0.3)
            for b in (-0.3, 0.3)
        ]
    )
    assert column(rows, f"state={names[0]}_lower") == pytest.approx(corners.min(0), abs=1e-12)
    assert column(rows, f"state={names[0]}_upper") == pytest.approx(corners.max(0), abs=1e-12)


def test_a_prepared_set_trains_the_same_classifier():
    write_blobs(3)
    names, first = train(), arrays("m.h5", "layers")
    dinn("prepare", "--data", "t.csv", "--target", "state", "--tolerance", 0.3, "--out", "d.h5")
    dinn("train", "--data", "d.h5", *QUICK, "--out", "m.h5")
    assert same_arrays(first, arrays("m.h5", "layers"))
    assert predict("m.h5", "t.csv")[0]["class"] in names


def test_cross_validation_scores_classes_and_the_report_does_not():
    write_blobs(3, 60)
    dinn(
        "cv",
        "--data",
        "t.csv",
        "--target",
        "state",
        "--tolerance",
        0.05,
        *QUICK,
        "--folds",
        2,
        "--out",
        "cv.json",
    )
    scores = json.loads(Path("cv.json").read_text())["scores"]
    assert scores["rows"] == 60 and 0.7 < scores["certified_accuracy"] <= scores["accuracy"]
    train()
    refused("report", "m.h5", "t.csv", naming=["m.h5", "classifier"])
    refused("report", "cv.json", naming=["cv.json", "classifier"])


def test_one_class_is_too_few():
    write_blobs(1)
    refused("train", "--data", "t.csv", "--target", "state", naming=["state"])


def write_idx(path, array, opener=open):
    with opener(path, "wb") as file:
        file.write(
            bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()
        )


def draw_images():
    labels = (np.arange(40) % 3).astype(np.uint8)
    images = np.random.default_rng(0).integers(0, 60, (40, 6, 5, 3), np.uint8)
    images[np.arange(40), labels] += 190
    return images, labels


def train_images(path):
    dinn(
        "train",
        "--data",
        path,
        "--tolerance",
        0.01,
        *settings("stages=[{kind: bounds, epochs: 15, rate: 0.01}]"),
        "--out",
        "m.h5",
    )
    return arrays("m.h5", "layers")


def test_every_form_of_images_gives_the_same_model():
    images, labels = draw_images()
    for ending, opener in (("", open), (".gz", gzip.open)):
        write_idx(f"a-images-idx4-ubyte{ending}", images, opener)
        write_idx(f"a-labels-idx1-ubyte{ending}", labels, opener)
    for path, pixels in (("last.h5", images), ("first.h5", np.moveaxis(images, 3, 1) / 255)):
        with h5py.File(path, "w") as file:
            file["images"], file["labels"] = pixels, labels
    first, *others = map(
        train_images, ["a-images-idx4-ubyte", "a-images-idx4-ubyte.gz", "last.h5", "first.h5"]
    )
    assert all(same_arrays(first, other) for other in others)
    assert first["0/weight_mid"].shape == (16, 3 * 4 * 4)
    Path("a-labels-idx1-ubyte").unlink()
    assert [int(row["class"]) for row in predict("m.h5", "a-images-idx4-ubyte")] == list(labels)


def test_images_must_fit_the_model():
    images, labels = draw_images()
    write_idx("images", images)
    write_idx("labels", labels)
    train_images("images")
    write_idx("images", images.swapaxes(1, 2))
    refused("predict", "m.h5", "images", naming=["are 5 x 6", "takes 6 x 5"])
    write_idx("images", np.tile(images, (1, 2, 1, 1)))
    refused("predict", "m.h5", "images", naming=["90 features", "180 numbers"])
    save_chain("n.onnx", [1, 12, 5, 3], ("Flatten", ...), ("MatMul", ..., np.ones((180, 1))))
    dinn("convert", "n.onnx", "--out", "m.h5")
    refused("predict", "m.h5", "images", naming=["channels last"])
    dinn("prepare", "--data", "images", "--out", "d.h5")
    refused("predict", "m.h5", "d.h5", naming=["channels last"])


def test_logits_that_overflow_or_are_exported_are_named():
    write_blobs(2)
    train()
    assert (
        "logits" in dinn("export", "m.h5", "--out", "m.c").stderr
        and "logits" in Path("m.c").read_text()
    )
    write_table("t.csv", {"u": [3e38], "v": [-3e38]})
    (row,) = predict("m.h5", "t.csv")
    assert row["status"] == "unbounded" and "|" in row["possible"]


def test_bad_images():
    images, labels = draw_images()
    write_idx("images", images)
    refused("train", "--data", "images", naming=["labels: No such file"])
    write_idx("labels", labels[1:])
    refused("train", "--data", "images", naming=["40 images", "as many labels"])
    refused("train", "--data", "labels", naming=["labels is found by itself"])
    Path("images").write_bytes(Path("images").read_bytes()[:-1])
    refused("train", "--data", "images", naming=["cut short"])
