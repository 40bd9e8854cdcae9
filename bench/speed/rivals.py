"""The Gaussian process, MC dropout and cv."""

from collections.abc import Iterator
from functools import partial

import dinn
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.model_selection import cross_validate

from speed.samples import RADIUS, Settings, named, options, sample, write_table
from speed.timing import Case, Timer, program, repeated
from speed.torch_layers import F, torch
from speed.training import loop, own, perceptron, tensors

PROCESS = {
    "model": {"kind": "gaussian_process", "bandwidth": "shared"},
    "stages": [{"kind": "fit"}],
}
PROCESS_ROWS, ROWS, BATCH, EPOCHS, SAMPLES = 2000, 5000, 50, 30, 100
HIDDEN = [300, 33]


def predicting(rows: int, settings: Settings, method: str) -> dict[str, Timer]:
    x, y = sample(rows, 7)
    model = dinn.train(x, y, tolerance=RADIUS, settings={**settings, "data.split.by": "none"})
    model.save("m.h5")
    return {
        "Program": program("predict", "m.h5", write_table(x, y), "--method", method),
        "Python": repeated(model.predict_all, x, method=method),
    }


def process(fits: bool) -> dict[str, Timer]:
    x, y = sample(PROCESS_ROWS, 7)
    peer = GaussianProcessRegressor(ConstantKernel() * RBF() + WhiteKernel(), normalize_y=True)
    if fits:
        timers = own(PROCESS_ROWS, 7, {**PROCESS, "data.split.by": "none"})
        return timers | {"scikit-learn": repeated(peer.fit, x, y)}
    peer.set_params(optimizer=None).fit(x, y)
    timers = predicting(PROCESS_ROWS, PROCESS, "auto")
    return timers | {"scikit-learn": repeated(peer.predict, x, return_std=True)}


def dropout(fits: bool) -> dict[str, Timer]:
    x, y = tensors(ROWS, 7)
    settings = {
        "model": {"kind": "dropout", "hidden": HIDDEN},
        "stages": [{"kind": "point", "epochs": EPOCHS, "batch": BATCH}],
        "data.split.by": "none",
    }
    layers = []
    for inputs, outputs in zip([7, *HIDDEN], HIDDEN, strict=False):
        layers += [torch.nn.Linear(inputs, outputs), torch.nn.ReLU(), torch.nn.Dropout(0.5)]
    network = torch.nn.Sequential(*layers, torch.nn.Linear(HIDDEN[-1], 1))
    adam = torch.optim.Adam(network.parameters(), fused=True)

    def step(features: object, targets: object) -> None:
        adam.zero_grad()
        F.mse_loss(network(features), targets).backward()
        adam.step()

    def moments() -> None:
        with torch.no_grad():
            for part in x.split(512):
                torch.std_mean(torch.stack([network(part) for _ in range(SAMPLES)]), dim=0)

    if fits:
        return own(ROWS, 7, settings) | {"PyTorch": loop(step, x, y, BATCH, EPOCHS)}
    return predicting(ROWS, settings, "box") | {"PyTorch": repeated(moments)}


def folds(rows: int, hidden: list[int]) -> dict[str, Timer]:
    x, y = sample(rows, 7)
    write_table(x, y)
    stages = [{"kind": "point", "epochs": EPOCHS, "batch": BATCH}]
    given = perceptron(hidden, BATCH, EPOCHS), x.astype("f4"), y.astype("f4")
    return {
        "Program": program("cv", *options({"model.hidden": hidden, "stages": stages})),
        "scikit-learn": repeated(cross_validate, *given, n_jobs=-1),
    }


def cases() -> Iterator[Case]:
    for name, timers, rows in (
        ("A Gaussian process", process, PROCESS_ROWS),
        ("MC dropout", dropout, ROWS),
    ):
        for fits in (True, False):
            yield Case(
                f"{name} {'fits' if fits else 'predicts'} {rows:,} rows", partial(timers, fits)
            )
    for rows, hidden in ((500, [64, 64]), (ROWS, HIDDEN)):
        yield Case(f"`cv`, {named([7, *hidden, 1])}, {rows:,} rows", partial(folds, rows, hidden))
