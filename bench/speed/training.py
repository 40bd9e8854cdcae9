"""Whole runs, by each stage and optimizer. dinn also scores each epoch, and sums up at the end."""

from collections.abc import Iterator
from functools import partial

import dinn
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPRegressor

from speed.samples import RADIUS, Settings, named, options, recipe, sample, trained, write_table
from speed.timing import Case, Timer, in_c, program, repeated
from speed.torch_dense import Step, affine_bounds, dense, enclose_step, real_step
from speed.torch_layers import Tensor, torch

SIZES, ROWS, BATCH, EPOCHS = [9, 300, 33, 1], 37 * 80, 37, 20
OPTIMIZERS = {
    "point": ["sgd", "momentum", "adam"],
    "bounds": ["adam"],
    "enclose": ["sgd", "momentum", "adam", "i-adam"],
}


def own(rows: int, features: int, settings: Settings) -> dict[str, Timer]:
    x, y = sample(rows, features)
    table = write_table(x, y)
    return {
        "Program": program("train", *options(settings), "--out=out.h5"),
        "C": in_c("train", table, *recipe(settings)),
        "Python": repeated(dinn.train, x, {"y": y}, tolerance=RADIUS, settings=settings),
    }


def tensors(rows: int, features: int) -> list[Tensor]:
    return [torch.tensor(v, dtype=torch.float32).view(rows, -1) for v in sample(rows, features)]


def loop(step: Step, x: Tensor, y: Tensor, batch: int, epochs: int) -> Timer:
    def run() -> None:
        for _ in range(epochs):
            for rows in torch.randperm(len(x)).split(batch):
                step(x[rows], y[rows])

    step(x[:batch].clone(), y[:batch].clone())
    return repeated(run)


def perceptron(hidden: list[int], batch: int, epochs: int, **more: object) -> MLPRegressor:
    return MLPRegressor(
        hidden_layer_sizes=hidden,
        batch_size=batch,
        max_iter=epochs,
        n_iter_no_change=epochs,
        **more,
    )


def stepping(
    kind: str, optimizer: str, sizes: list[int], rows: int, batch: int, epochs: int
) -> dict[str, Timer]:
    stage = {"kind": kind, "optimizer": optimizer, "batch": batch, "epochs": epochs, "l2": 0}
    stage |= {"rate": 1e-9} if kind == "enclose" else {"rate": 1e-4}
    stage |= {"width_weight": 0.03} if kind == "bounds" else {}
    model = {"hidden": sizes[1:-1], "activation": "relu", "init_scale": 0.1}
    timers = own(rows, sizes[0], {"model": model, "stages": [stage], "data.split.by": "none"})
    x, y = tensors(rows, sizes[0])
    if kind == "enclose":
        torch.compiler.reset()
        step = enclose_step(dense(sizes), optimizer, compiled=True)
        return timers | {"compiled": loop(step, x, y, batch, epochs)}
    timers["PyTorch"] = loop(real_step(dense(sizes), kind, optimizer), x, y, batch, epochs)
    if kind == "point":
        rule = {"solver": "sgd", "momentum": 0.9 * (optimizer == "momentum")}
        peer = perceptron(sizes[1:-1], batch, epochs, **{} if optimizer == "adam" else rule)
        timers["scikit-learn"] = repeated(peer.fit, x.numpy(), y.numpy())
    return timers


def after_training(kind: str, rows: int) -> dict[str, Timer]:
    trained(SIZES, "start.h5")
    settings = {"model.from": "start.h5", "stages": [{"kind": kind}], "data.split.by": "none"}
    return own(rows, SIZES[0], settings)


def settling(rows: int) -> dict[str, Timer]:
    """The peer only bounds each row twice in float64, as `settle` does on its way."""
    network = [layer.requires_grad_(False) for layer in dense(SIZES, "float64")]
    sizes, x = [layer.weight.abs() for layer in network], tensors(rows, SIZES[0])[0].double()
    peer = repeated(lambda: [affine_bounds(network, sizes, part) for part in x.split(256) * 2])
    return after_training("settle", rows) | {"PyTorch": peer}


def calibrating(rows: int) -> dict[str, Timer]:
    """The peer only takes the 3,000 steps of the band's network."""
    x, y = tensors(128 * 30, SIZES[0] + 1)
    peer = perceptron([32], 128, 100, activation="tanh")
    return after_training("calibrate", rows) | {
        "scikit-learn": repeated(peer.fit, x.numpy(), y.numpy().repeat(2, 1))
    }


def defaults(rows: int) -> dict[str, Timer]:
    """The peer tries three decays on five folds, the fewest that dinn does, and no widths."""
    x, y = tensors(rows, 7)
    peer = perceptron([64] * 3, 64, 4000 * 64 // rows, activation="tanh")
    search = GridSearchCV(peer, {"alpha": [0.01, 0.1, 1]}, n_jobs=-1)
    return own(rows, 7, {}) | {"scikit-learn": repeated(search.fit, x.numpy(), y.numpy()[:, 0])}


def cases() -> Iterator[Case]:
    for kind, optimizers in OPTIMIZERS.items():
        for optimizer in optimizers:
            timers = partial(stepping, kind, optimizer, SIZES, ROWS, BATCH, EPOCHS)
            yield Case(f"`{kind}`, `{optimizer}`", timers)
    for sizes, rows, batch, epochs in [
        ([1, 33, 1], 4096 * 50, 4096, 10),
        ([800, 1000, 1], 4096, 4096, 10),
        ([7, 33, 1], 300, 1, 10),
    ]:
        name = f"`point`, {named(sizes)}, {rows:,} rows, batch {batch}"
        yield Case(name, partial(stepping, "point", "adam", sizes, rows, batch, epochs))
    yield Case("`settle`, 20,000 rows", partial(settling, 20_000))
    yield Case("`calibrate`, 20,000 rows", partial(calibrating, 20_000))
    yield Case("The defaults, 400 rows", partial(defaults, 400))
