"""MC dropout and Gaussian processes."""

import json
import math
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import (
    WAVES,
    arrays,
    column,
    dinn,
    evaluate,
    layer_outputs,
    leave_checkpoint,
    predict,
    read_model,
    refused,
    run_network,
    same_arrays,
    settings,
    write_table,
    write_waves,
)
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

PROCESS = settings("model.kind=gaussian_process")
FIT = [*PROCESS, *settings("stages=[{kind: fit}]", "data.split.by=none")]
DROPOUT = settings("model.kind=dropout", "model.hidden=[24, 24]", "stages.0.epochs=100")


def fit(*pairs, options=()):
    dinn("train", *WAVES, *FIT, *settings(*pairs), *options, "--out", "m.h5")
    return json.loads(dinn("info", "m.h5", "--json").stdout)["process"]


def normalised(x, like):
    return (x - like.mean(0)) / like.std(0)


def peer(found, x, y):
    """scikit-learn's, at the same hyperparameters."""
    kernel = ConstantKernel(found["signal_variance"]) * RBF(
        np.array(found["bandwidths"]) / math.sqrt(2)
    ) + WhiteKernel(found["noise_variance"])
    return GaussianProcessRegressor(kernel, alpha=0, optimizer=None, normalize_y=True).fit(
        normalised(x, x), y
    )


@pytest.mark.parametrize(
    "pairs",
    [
        [],
        ["model.bandwidth=shared"],
        ["model.bandwidth=[1, 2, 3]", "model.signal_variance=2", "model.noise_variance=0.05"],
        ["model.bandwidth=1.5", "model.noise_variance=0.05"],
    ],
)
def test_a_process_agrees_with_scikit_learn(pairs):
    x, y = write_waves("t.csv", 150)
    new, _ = write_waves("new.csv", 40, seed=1)
    found = fit(*pairs)
    other = peer(found, x, y)
    mean, deviation = other.predict(normalised(new, x), return_std=True)
    rows = predict("m.h5", "new.csv")
    assert found["log_marginal_likelihood"] == pytest.approx(
        other.log_marginal_likelihood_value_, abs=1e-6
    )
    for name in ("y_mid", "y_mean"):
        assert column(rows, name) == pytest.approx(mean, abs=1e-6)
    assert column(rows, "y_sd") ** 2 == pytest.approx(deviation**2, rel=1e-6)
    if len(pairs) > 1:
        assert found["noise_variance"] == 0.05 and found["bandwidths"][0] in (1, 1.5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("bandwidth", "scales"), [("shared", 1), ("per_feature", [1, 1, 1])])
def test_the_fit_is_as_likely_as_scikit_learns(bandwidth, scales):
    x, y = write_waves("t.csv", 120)
    found = fit(f"model.bandwidth={bandwidth}")
    other = GaussianProcessRegressor(
        ConstantKernel() * RBF(scales) + WhiteKernel(), normalize_y=True
    ).fit(normalised(x, x), y)
    assert found["log_marginal_likelihood"] >= other.log_marginal_likelihood_value_ - 1e-4
    assert (found["bandwidths"][2] > 10 * found["bandwidths"][0]) == (bandwidth == "per_feature")


def test_several_targets_share_the_kernel():
    x, y = write_waves("t.csv", 80, z=np.arange(80) % 7)
    found = fit(options=["--target", "z"])
    other = peer(found, x, np.column_stack([y, np.arange(80) % 7]))
    assert found["log_marginal_likelihood"] == pytest.approx(
        other.log_marginal_likelihood_value_, abs=1e-6
    )
    assert column(predict("m.h5", "t.csv"), "z_mid") == pytest.approx(
        other.predict(normalised(x, x))[:, 1], abs=1e-6
    )


def test_inducing_points_approach_the_exact_process_from_below():
    write_waves("t.csv", 200)
    given = ["model.bandwidth=[1.5, 4, 50]", "model.signal_variance=2", "model.noise_variance=0.02"]
    found, rows = [], []
    for points in ("10", "20", "200", "none"):
        found.append(fit(*given, f"model.inducing_points={points}")["log_marginal_likelihood"])
        rows.append(predict("m.h5", "t.csv"))
    assert found == sorted(found) and found[0] < found[3] - 10 and found[2] > found[3] - 1e-3
    for name in ("y_mean", "y_sd"):
        assert column(rows[2], name) == pytest.approx(column(rows[3], name), abs=1e-4)


def test_many_rows_all_count_through_inducing_points():
    x, y = write_waves("t.csv", 25_000)
    found = fit("model.inducing_points=40")
    assert found["inducing"] and found["points"] == 40
    assert math.sqrt(found["noise_variance"]) * y.std() == pytest.approx(0.1, rel=0.03)
    model = arrays("m.h5")
    z, w = model["process/points"].T, model["process/weights"][0]
    near = [
        np.exp(-(((a[:, None] - z) / found["bandwidths"]) ** 2).sum(2))
        for a in (normalised(x, x), z)
    ]
    ratio = found["noise_variance"] / found["signal_variance"]
    residual = near[0].T @ (normalised(y, y) - near[0] @ w) - ratio * (near[1] @ w + 1e-8 * w)
    assert np.abs(residual).max() < 1e-4


@pytest.mark.parametrize("method", ["affine", "tight"])
def test_a_process_bounds_its_mean_sharply(method):
    x, y = write_waves("t.csv", 150)
    new, _ = write_waves("new.csv", 30, seed=1)
    other = peer(fit(options=["--tolerance", "0.05"]), x, y)
    rows = predict("m.h5", "new.csv", "--method", method, "--explain")
    steps = 0.05 * (1 - 1e-9) * np.mgrid[-1:1:9j, -1:1:5j, -1:1:2j].reshape(3, -1).T
    values = np.array([other.predict(normalised(new + step, x)) for step in steps])
    lower, upper = column(rows, "y_lower"), column(rows, "y_upper")
    assert np.all(lower <= values.min(0)) and np.all(values.max(0) <= upper)
    assert np.sum(upper - lower) < (1.01 if method == "tight" else 1.1) * np.sum(
        np.ptp(values, axis=0)
    )
    assert column(rows, "y_share_c").max() < 0.05 < column(rows, "y_share_b").min()


@pytest.mark.parametrize(
    "columns",
    [
        {"a": [1], "y": [2]},
        {"a": [1, 1, 1], "y": [1, 2, 3]},
        {"a": range(9), "y": [4] * 9},
        {"a": range(40), "y": range(40)},
    ],
)
def test_a_process_of_degenerate_data(columns):
    write_table("t.csv", columns)
    fit()
    rows = predict("m.h5", "t.csv")
    wanted = np.array(columns["y"]) if len(set(columns["a"])) > 1 else np.mean(columns["y"])
    assert np.abs(column(rows, "y_mean") - wanted).max() < 0.01 and np.all(column(rows, "y_sd") > 0)


@pytest.mark.parametrize("kind", [PROCESS, DROPOUT], ids=["process", "dropout"])
def test_a_rival_is_calibrated_and_resumes(kind):
    write_waves("t.csv", 300)
    write_waves("new.csv", 1000, seed=1)
    options = [*WAVES, *kind, *settings("stages.1.share=0.4"), "--threads", "1"]
    assert "Coverage" in dinn("train", *options, "--out", "m.h5").stderr
    score = evaluate("m.h5", "new.csv")["all"]
    assert 0.82 < score["band_coverage"] < 0.97
    assert score["mean_mse"] < (0.02 if kind is PROCESS else 0.5)  # of a variance of 0.8
    if kind is PROCESS:
        assert 0.84 < score["normal_coverage"] < 0.95
    leave_checkpoint("r.h5.checkpoint", 2000, *options)
    assert "resumes" in dinn("train", *options, "--resume", "--out", "r.h5").stderr
    assert same_arrays(arrays("m.h5"), arrays("r.h5"))
    assert json.loads(dinn("train", *options, "--dry-run", "--json").stdout)["seconds"][1] > 0


@pytest.mark.parametrize(
    "kind", [FIT, [*DROPOUT, *settings("stages=[{kind: point}]")]], ids=["process", "dropout"]
)
def test_a_rival_is_calibrated_later(kind):
    write_waves("t.csv", 60)
    dinn("train", *WAVES, *kind, "--out", "m.h5")
    write_waves("t.csv", 100, seed=1)
    dinn(
        "train", *WAVES, *settings("model.from=m.h5", "stages=[{kind: calibrate}]"), "--out", "c.h5"
    )
    before, after = predict("m.h5", "t.csv"), predict("c.h5", "t.csv")
    assert "y_band_lower" in after[0] and np.array_equal(
        column(before, "y_sd"), column(after, "y_sd")
    )


def test_dropout_moments_are_those_of_independent_masks():
    x, _ = write_waves("t.csv", 100)
    dinn(
        "train",
        *WAVES,
        *DROPOUT,
        *settings("model.dropout=0.3", "model.samples=4000"),
        "--out",
        "m.h5",
    )
    rows = predict("m.h5", "t.csv")
    (scalings, layers), draw = read_model("m.h5"), np.random.default_rng(0)
    a = np.broadcast_to(layer_outputs("m.h5", x)[0], (4000, *x.shape))
    for i, (layer, _) in enumerate(layers):
        a = a @ layer["weight_mid"].T + layer["bias_mid"]
        if i < 2:
            a = np.maximum(a, 0) * (draw.random(a.shape) >= 0.3) / 0.7
    samples = (a * scalings["output/scale"] + scalings["output/shift"])[..., 0]
    assert np.all(np.abs(column(rows, "y_mean") - samples.mean(0)) < 0.1 * samples.std(0))
    assert column(rows, "y_sd") == pytest.approx(samples.std(0), rel=0.08)
    assert column(rows, "y_mid") == pytest.approx(run_network("m.h5", x)[:, 0], abs=1e-4)

    lines = Path("t.csv").read_text().splitlines()
    Path("one.csv").write_text(f"{lines[0]}\n{lines[57]}\n")
    assert float(predict("m.h5", "one.csv")[0]["y_sd"]) == pytest.approx(
        float(rows[56]["y_sd"]), rel=1e-5
    )


@pytest.mark.parametrize(("dropout", "jitter"), [(0.5, 0), (0.2, 0), (0.001, 0.5)])
def test_noise_shrinks_a_linear_fit_as_theory_says(dropout, jitter):
    """Through one linear unit, dropout shrinks the slope by 1 - p, and jitter by 1 / (1 + s^2)."""
    write_table("t.csv", {"a": np.linspace(-1, 1, 500), "y": np.linspace(-1, 1, 500)})
    unit = "kind: dropout, hidden: [1], activation: identity, init_scale: 1"
    model = f"model={{{unit}, dropout: {dropout}, jitter: {jitter}}}"
    stages = "stages=[{kind: point, epochs: 300, rate: 0.02, schedule: cosine}]"
    dinn("train", *WAVES, *settings(model, stages, "data.split.by=none"), "--out", "m.h5")
    mid = column(predict("m.h5", "t.csv"), "y_mid")
    assert (mid[-1] - mid[0]) / 2 == pytest.approx((1 - dropout) / (1 + jitter**2), abs=0.02)


def test_dropout_steps_pass_validation_and_resume():
    write_waves("t.csv", 100)
    options = [
        *WAVES,
        *DROPOUT,
        *settings("model.jitter=0.2", "stages=[{kind: point, epochs: 5, batch: 32}]"),
    ]
    assert "no failure" in dinn("train", *options, "--validate-every", "7", "--out", "m.h5").stderr
    leave_checkpoint("r.h5.checkpoint", 8, *options)
    dinn("train", *options, "--resume", "--out", "r.h5")
    assert same_arrays(arrays("m.h5"), arrays("r.h5"))


@pytest.mark.parametrize(
    ("pairs", "naming"),
    [
        (["model.kind=forest"], ["forest", "gaussian_process"]),
        (["model.dropout=0.5"], ["model.dropout", "unknown key"]),
        (["model={kind: dropout, dropout: 1}"], ["model.dropout", "0.95"]),
        (["model={kind: dropout, hidden: []}"], ["needs a hidden layer"]),
        (["model.kind=dropout", "stages.0={kind: enclose}"], ["only the stages point"]),
        (["stages=[{kind: fit}]"], ["gaussian_process"]),
        (["model.kind=gaussian_process", "stages.0={kind: point}"], ["only the stages fit"]),
        (["model={kind: gaussian_process, hidden: [3]}"], ["model.hidden", "unknown key"]),
        (["model={kind: gaussian_process, bandwidth: [1, 2]}"], ["2 bandwidths, for 3 features"]),
        (["model={kind: gaussian_process, bandwidth: each}"], ["per_feature"]),
        (
            [
                "model={kind: gaussian_process, bandwidth: 1e6, signal_variance: 1e12}",
                "model.noise_variance=1e-12",
            ],
            ["raise model.noise_variance"],
        ),
    ],
)
def test_bad_recipes(pairs, naming):
    write_waves("t.csv", 40)
    refused("train", *WAVES, *settings(*pairs), naming=naming)


def test_a_process_is_no_warm_start_and_its_file_is_checked():
    write_waves("t.csv", 20)
    fit()
    refused("train", *WAVES, *settings("model.from=m.h5"), naming=["is a Gaussian process"])
    with h5py.File("m.h5", "r+") as file:
        file["process/bandwidths"][1] = 0
    refused("predict", "m.h5", "t.csv", naming=["/process/bandwidths holds 0"])


@pytest.mark.parametrize("points", ["none", "60"])
def test_repeated_rows_do_not_explain_the_noise_away(points):
    write_waves("t.csv", 150, noise=0.5)
    write_waves("new.csv", 300, seed=1, noise=0.5)
    lines = Path("t.csv").read_text().splitlines(keepends=True)
    Path("t.csv").write_text("".join(lines + lines[1:100]))
    assert 0.1 < fit(f"model.inducing_points={points}")["noise_variance"] < 0.4
    assert evaluate("m.h5", "new.csv")["all"]["mean_mse"] < 0.35  # the noise's is 0.25


@pytest.mark.parametrize(("rows", "points"), [(900, "none"), (9000, "20")])
def test_rows_that_repeat_by_chance_all_count(rows, points):
    """There are six distinct rows, and only their numbers tell the levels apart."""
    a = np.arange(rows) % 3
    y = (np.arange(rows) // 3 % 100 < np.array([1, 10, 4])[a]).astype(int)
    write_table("t.csv", {"a": a, "y": y})
    assert fit(f"model.inducing_points={points}")["noise_variance"] == pytest.approx(1, abs=0.05)
    mean = column(predict("m.h5", "t.csv")[:3], "y_mean")
    assert mean == pytest.approx([0.01, 0.1, 0.04], abs=0.015)
