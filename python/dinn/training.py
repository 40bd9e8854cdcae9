"""Training on data in memory."""

import ctypes
import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dinn import _library as c
from dinn._library import DinnError, Handle, check, encoded, lib, make
from dinn._settings import Tolerance, column_named, paired, setting, tolerance_rules
from dinn._tables import Table, is_categorical, named, names_of, shape_of, split
from dinn.backend import Backend, run
from dinn.interval import Data, Interval
from dinn.model import FilePath, Model, Pointer


class BlewUpError(DinnError):
    """Training diverged, or its bounds are useless. `model` is the best that it reached."""

    model: Model


@dataclass(frozen=True)
class Progress:
    """A whole epoch, or else only a `remark`. Stage 0 is the reading of the data."""

    stage: int
    kind: str
    remark: str | None = None
    epoch: int = 0
    epochs: int = 0
    mse: Interval | None = None
    mean_width: float | None = None
    seconds: float = 0


def _report(p: c.dinn_progress) -> Progress:
    if p.remark:
        return Progress(p.stage, p.kind.decode(), p.remark.decode(errors="replace"))
    ending, mse = p.ending and p.ending.decode(), Interval(p.mse.lower, p.mse.upper)
    width = p.mean_width if p.kind == b"enclose" else None
    return Progress(p.stage, p.kind.decode(), ending, p.epoch, p.epochs, mse, width, p.seconds)


def _add(columns: dict[str, Any], data: Data) -> list[str]:
    """Gives the names of the new targets, or of those that `data` names."""
    names = [data] if isinstance(data, str) else data
    known = {*columns, *(paired(name, list(columns)) for name in columns)}
    if isinstance(names, list) and all(isinstance(n, str) and n in known for n in names):
        return names
    if isinstance(data, str):
        raise ValueError(f"there is no column {data!r}")
    added, own = split(data, vector_is_column=True), names_of(data)
    names = own or [f"y{i}" for i in range(len(added))]
    while not own and any(name in known for name in names):
        names = [name + "_" for name in names]
    for name, column in zip(names, added, strict=True):
        if name in columns:
            raise ValueError(f"the features already have a column {name!r}")
        columns[name] = column
    return list(dict.fromkeys(paired(name, names) or name for name in names))


def _warn_of_guesses(summary: str) -> None:
    """The program prints its whole summary."""
    guess = r"columns not used,|read as intervals: .*(?<!_upper)\)|.* stands far from"
    if found := [line.strip() for line in summary.splitlines() if re.match(guess, line.strip())]:
        warnings.warn("; ".join(found), stacklevel=3)


def train(
    X: Data,
    y: Data = None,
    *,
    groups: Data = None,
    tolerance: Tolerance = None,
    target_tolerance: Tolerance = None,
    categorical: Sequence[str | int] | None = None,
    recipe: FilePath | None = None,
    settings: Mapping[str, object] | None = None,
    drop_incomplete: bool = False,
    backend: Backend | str = "auto",
    progress: Callable[[Progress], object] | None = None,
) -> Model:
    """Trains as `dinn train` does on a table with these columns.

    `y` and `groups` are values, or names of columns of `X`. `settings` change the recipe, as --set
    does. An exception in `progress` ends the run.
    """
    columns = named(X, [f"x{i}" for i in range(len(split(X)))])
    given = list(columns)
    targets = [] if y is None else _add(columns, y)
    changes = [setting("data.targets", targets)] if targets else []
    group = [] if groups is None else [_group(columns, groups)]
    changes += [setting("data.group", name) for name in group]
    changes += [setting("model.input", shape_of(X))] if shape_of(X) else []
    features = [n for n in given if (paired(n, given) or n) not in targets + group]
    if categorical is None:
        categorical = [n for n in features + targets if is_categorical(columns.get(n))]
    for column in [categorical] if isinstance(categorical, str) else categorical:
        changes.append(setting("data.categorical.+", column_named(column, features)))
    changes += tolerance_rules(tolerance, features, replaces=True)
    if target_tolerance is not None and not targets:
        raise ValueError("target_tolerance needs y")
    changes += tolerance_rules(target_tolerance, targets, replaces=False)
    changes += [setting(*pair) for pair in (settings or {}).items()]
    path, table = None if recipe is None else encoded(os.fspath(recipe)), Table(columns)

    def job(device: Handle, cancel: ctypes.c_int) -> tuple[Model, str]:
        sources = path, c.texts(changes), len(changes)
        with (
            make(lib.dinn_recipe_read, lib.dinn_recipe_free, *sources) as steps,
            make(lib.dinn_data_copy, lib.dinn_data_free, steps, table) as data,
        ):
            summary = lib.dinn_data_summary(data).decode(errors="replace").rstrip()
            if lib.dinn_data_rows(data) < table.rows and not drop_incomplete:
                raise ValueError(
                    "some rows have NaN or another missing value; fill them in, or leave them out "
                    f"with drop_incomplete=True, as here:\n{summary}"
                )
            if progress:
                progress(Progress(0, "data", summary))
            return _train(device, cancel, steps, data, progress), summary

    model, summary = run(job, backend, ieee_only=False)
    _warn_of_guesses(summary)
    return model


def _group(columns: dict[str, Any], groups: Data) -> str:
    """Labels that are given apart have no name, since a feature may well have theirs."""
    if isinstance(groups, str):
        return groups
    name = "group"
    while name in columns:
        name += "_"
    columns[name] = groups
    return name


def _train(
    device: Handle,
    cancel: ctypes.c_int,
    recipe: Handle,
    data: Handle,
    progress: Callable[[Progress], object] | None,
) -> Model:
    options = c.dinn_train_options()
    raised: list[BaseException] = []

    def tell(pointer: Pointer, context: object) -> None:
        p = pointer.contents
        try:
            if progress and not raised and (p.remark or p.epoch_done):
                progress(_report(p))
        except BaseException as error:  # it cannot pass through C
            raised.append(error)
            cancel.value = 1

    if progress:
        options.callback = c.dinn_progress_callback(tell)
    trained = Handle(lib.dinn_model_free)
    result = ctypes.byref(trained.pointer)
    status = lib.dinn_train(result, device, recipe, data, ctypes.byref(options))
    if raised:
        raise raised[0]
    if status == c.BLEW_UP:
        error = BlewUpError(c.last_error())
        error.model = Model(trained)
        raise error
    check(status)
    return Model(trained)
