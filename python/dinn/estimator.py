"""The scikit-learn estimators."""

import numbers
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from dinn._settings import Tolerance
from dinn._tables import is_frame, names_of, shape_of, split
from dinn.backend import Backend
from dinn.interval import Data, Floats, Interval, check_aligned, exactly, is_interval, unmasked
from dinn.model import FilePath, Model, Option
from dinn.training import Progress, train


def _show(p: Progress) -> None:
    if p.remark:
        print(p.remark, file=sys.stderr)
    elif p.mse and p.epoch % -(-max(p.epochs, 1) // 10) == 0:
        print(f"{p.kind} epoch {p.epoch}/{p.epochs}: MSE {p.mse.upper:.4g}", file=sys.stderr)


class _Estimator(BaseEstimator):  # type: ignore[misc]
    model_: Model

    def __init__(
        self,
        tolerance: Tolerance = None,
        *,
        layers: Sequence[Mapping[str, object]] | None = None,
        hidden: Sequence[int] | None = None,
        activation: str | None = None,
        epochs: int | None = None,
        stages: Sequence[Mapping[str, object]] | None = None,
        precision: str | None = None,
        categorical: Sequence[str | int] | None = None,
        recipe: FilePath | None = None,
        settings: Mapping[str, object] | None = None,
        drop_incomplete: bool = False,
        method: str = "auto",
        backend: Backend | str = "auto",
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.tolerance = tolerance
        self.layers = layers
        self.hidden = hidden
        self.activation = activation
        self.epochs = epochs
        self.stages = stages
        self.precision = precision
        self.categorical = categorical
        self.recipe = recipe
        self.settings = settings
        self.drop_incomplete = drop_incomplete
        self.method = method
        self.backend = backend
        self.random_state = random_state
        self.verbose = verbose

    def predict_bounds(self, X: Data, **options: Option) -> Interval:
        """Guaranteed to hold the model's output. The options are those of `Model`."""
        return Interval(*self._ask("predict_bounds", X, {"method": self.method, **options}))

    def save(self, path: FilePath) -> None:
        """Writes the model, for `dinn.load`, the program and the C library."""
        check_is_fitted(self)
        self.model_.save(path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _begin_fit(self, X: Data, y: Data) -> dict[str, Any]:
        self.__dict__.pop("model_", None)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        self._shape = shape_of(X)
        return self._columns(X, fitting=True)

    def _train(
        self, columns: Mapping[str, Any], y: Data, own: Mapping[str, object], **options: Option
    ) -> None:
        seed = self.random_state
        if seed is not None and not isinstance(seed, numbers.Integral):
            seed = int(check_random_state(seed).randint(2**31))
        given = {
            "model.input": self._shape or None,
            "model.layers": self.layers,
            "model.hidden": self.hidden,
            "model.activation": self.activation,
            "stages": self.stages,
            **own,
            "stages.0.epochs": self.epochs,
            "precision": self.precision,
            "seed": seed,
        }
        settings = {key: value for key, value in given.items() if value is not None}
        self.model_ = train(
            columns,
            y,
            tolerance=self.tolerance,
            categorical=self.categorical,
            recipe=self.recipe,
            settings={**settings, **(self.settings or {})},
            drop_incomplete=self.drop_incomplete,
            backend=self.backend,
            progress=_show if self.verbose else None,
            **options,
        )

    def _checked(self, X: Data, fitting: bool, reset: bool) -> Data:
        """A DataFrame keeps its labels and dates."""
        if is_interval(X):
            return Interval(
                self._checked(X[0], fitting, reset), self._checked(X[1], fitting, False)
            )
        if shape_of(X) not in ((), self._shape):
            raise ValueError(
                f"a row of X has the shape {shape_of(X)}, "
                f"and not {self._shape or 'that of a vector'}"
            )
        X = unmasked(X.reshape(len(X), -1) if shape_of(X) else X)
        finite = "allow-nan" if self.drop_incomplete and fitting else True
        demands = {"ensure_all_finite": finite, "ensure_min_samples": 2 if fitting else 1}
        checked = validate_data(self, X, reset=reset, skip_check_array=is_frame(X), **demands)
        return (
            exactly(X)
            if isinstance(X, list | np.ndarray) and checked.dtype.kind == "f"
            else checked
        )

    def _columns(self, X: Data, fitting: bool) -> dict[str, Any]:
        columns = split(self._checked(X, fitting, reset=fitting))
        usual = [f"x{i}" for i in range(len(columns))]
        return dict(zip(getattr(self, "feature_names_in_", usual), columns, strict=True))

    def _ask(self, what: str, X: Data, options: Mapping[str, Option]) -> Data:
        check_is_fitted(self)
        columns, options = self._columns(X, fitting=False), {"backend": self.backend, **options}
        result = getattr(self.model_, what)(columns, **options)
        values = result.bounds if what == "predict_all" else result
        if np.isnan(values).any():
            row = np.argwhere(np.isnan(values))[0][int(is_interval(values))]
            status = self.model_.predict_all(columns, **options).status[row]
            raise ValueError(
                f"row {row} of X cannot be predicted: {status}. model_.{what} gives NaN there"
            )
        return result


class IntervalRegressor(MultiOutputMixin, RegressorMixin, _Estimator):  # type: ignore[misc]
    """A network whose predictions come with guaranteed bounds and a calibrated band.

    With no arguments it chooses its own settings, as `dinn train` does. None is a default.

    Parameters
    ----------
    tolerance, target_tolerance : str, float, dict or list
        A half-width such as "1%", 0.5 or "1% + 0.5": for all columns, by column, or for each.
    layers, hidden, activation, stages, precision
        The recipe's keys of those names.
    epochs : int
        Of the first stage.
    coverage : float
        The band's rate; 0.9 by default.
    categorical : list
        Columns whose values are labels. By default, those of a categorical dtype.
    recipe : path
        A YAML recipe, which the other arguments change.
    settings : dict
        Any other changes to it, such as {"stages.0.rate": 0.01}.
    drop_incomplete : bool
        Train without the rows that lack a value. They are otherwise an error.
    method : "auto", "box", "affine" or "tight"
        Of `predict_bounds`.
    backend : str or Backend
    random_state : int or RandomState
        With None, runs repeat too: the seed is the recipe's, or 0.
    verbose : bool
        Print progress to standard error.

    Attributes
    ----------
    model_ : Model
    """

    def __init__(
        self,
        tolerance: Tolerance = None,
        *,
        target_tolerance: Tolerance = None,
        layers: Sequence[Mapping[str, object]] | None = None,
        hidden: Sequence[int] | None = None,
        activation: str | None = None,
        epochs: int | None = None,
        coverage: float | None = None,
        stages: Sequence[Mapping[str, object]] | None = None,
        precision: str | None = None,
        categorical: Sequence[str | int] | None = None,
        recipe: FilePath | None = None,
        settings: Mapping[str, object] | None = None,
        drop_incomplete: bool = False,
        method: str = "auto",
        backend: Backend | str = "auto",
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            tolerance,
            layers=layers,
            hidden=hidden,
            activation=activation,
            epochs=epochs,
            stages=stages,
            precision=precision,
            categorical=categorical,
            recipe=recipe,
            settings=settings,
            drop_incomplete=drop_incomplete,
            method=method,
            backend=backend,
            random_state=random_state,
            verbose=verbose,
        )
        self.target_tolerance = target_tolerance
        self.coverage = coverage

    def fit(self, X: Data, y: Data, groups: Data = None) -> "IntervalRegressor":
        """`X` and `y` may each be an Interval of lower and upper ends, which takes no tolerance.

        Rows with one label in `groups` stay together when some are set aside.
        """
        columns, own = self._begin_fit(X, y), {"stages.-1.coverage": self.coverage}
        if self.coverage is not None and self.stages and self.stages[-1].get("kind") != "calibrate":
            raise ValueError("coverage needs a last stage of the kind calibrate")
        self._train(
            columns, self._targets(y), own, groups=groups, target_tolerance=self.target_tolerance
        )
        return self

    def predict(self, X: Data) -> Floats:
        """The midpoint weights' output at the inputs' midpoints."""
        result: Floats = self._ask("predict", X, {})
        return result

    def predict_band(self, X: Data, **options: Option) -> Interval:
        """A statistical band for the true target."""
        return Interval(*self._ask("predict_band", X, options))

    def _targets(self, y: Data) -> Data:
        """As numbers, lest they be taken for classes."""
        if is_interval(y):
            check_aligned(*y)
            names, lower, upper = names_of(y), *(split(self._targets(end), True) for end in y)
            return (
                dict(zip(names, map(Interval, lower, upper), strict=True))
                if names
                else Interval(np.transpose(lower), np.transpose(upper))
            )
        finite = "allow-nan" if self.drop_incomplete else True
        checked = check_array(
            unmasked(y), ensure_2d=False, dtype=float, ensure_all_finite=finite, input_name="y"
        )
        names = names_of(y)
        return dict(zip(names, split(checked, True), strict=True)) if names else checked


class IntervalClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A network that bounds each class's probability, and tells which classes cannot be ruled out.

    Its parameters are IntervalRegressor's, but for `target_tolerance` and `coverage`. Its default
    is one `bounds` stage on all the rows.

    Attributes
    ----------
    classes_ : array
    model_ : Model
    """

    def fit(self, X: Data, y: Data, groups: Data = None) -> "IntervalClassifier":
        """`X` may be an Interval of lower and upper ends, which takes no tolerance."""
        columns = self._begin_fit(X, y)
        values = column_or_1d(
            check_array(unmasked(y), ensure_2d=False, dtype=None, input_name="y"), warn=True
        )
        check_classification_targets(values)
        self.classes_, codes = np.unique(values, return_inverse=True)
        labels = [str(int(c) if isinstance(c, float | np.floating) else c) for c in self.classes_]
        if len(labels) < 2:
            raise ValueError("a classifier needs more than one class")
        name = (names_of(y) or ["class"])[0]
        while name in columns and not names_of(y):
            name += "_"
        own: dict[str, object] = {"data.categorical.+": name}
        if self.recipe is None and self.stages is None:
            own |= {"stages": [{"kind": "bounds"}], "data.split.by": "none"}
        self._train(columns, {name: np.array(labels, object)[codes]}, own, groups=groups)
        if sorted(labels) != sorted(found := self.model_.classes):
            del self.model_
            raise ValueError(f"the labels {labels} are read as {found}; number them")
        self._order = [found.index(label) for label in labels]
        return self

    def predict_proba(self, X: Data) -> Floats:
        """Of the midpoint weights at the inputs' midpoints, in the order of `classes_`."""
        result: Floats = self._ask("predict", X, {})[:, self._order]
        return result

    def predict(self, X: Data) -> NDArray[Any]:
        """The likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def predict_bounds(self, X: Data, **options: Option) -> Interval:
        """Guaranteed to hold each class's probability."""
        return Interval(*(end[:, self._order] for end in super().predict_bounds(X, **options)))

    def predict_set(self, X: Data, **options: Option) -> NDArray[np.bool_]:
        """Rows x classes: False where no input within the tolerance makes a class likeliest."""
        found = self._ask("predict_all", X, {"method": self.method, **options})
        return np.asarray(found.possible[:, self._order])

    def certified_score(self, X: Data, y: Data, **options: Option) -> float:
        """The share of rows for which every class but the true one is ruled out."""
        possible = self.predict_set(X, **options)
        return float(
            np.mean(np.all(possible == (column_or_1d(y)[:, None] == self.classes_), axis=1))
        )
