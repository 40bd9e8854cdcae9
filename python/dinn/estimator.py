"""The scikit-learn estimator."""

import numbers
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from dinn._settings import Tolerance
from dinn._tables import Data, is_frame, names_of, split
from dinn.backend import Backend
from dinn.interval import Floats, Interval, is_interval
from dinn.model import FilePath, Model
from dinn.training import Progress, train


def _show(p: Progress) -> None:
    if p.remark:
        print(p.remark, file=sys.stderr)
    elif p.mse and p.epoch % -(-max(p.epochs, 1) // 10) == 0:
        print(f"{p.kind} epoch {p.epoch}/{p.epochs}: MSE {p.mse.upper:.4g}", file=sys.stderr)


def _checked_targets(y: Data, finite: bool | str) -> Data:
    if is_interval(y):
        return Interval(*(_checked_targets(end, finite) for end in y))
    if is_frame(y) or names_of(y):
        return y
    y = check_array(y, ensure_2d=False, ensure_all_finite=finite, input_name="y")
    return y.view(np.uint8) if y.dtype == bool else y


class IntervalRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A network whose predictions come with guaranteed bounds and a calibrated band.

    With no arguments it chooses its own settings, as `dinn train` does. None is a default.

    Parameters
    ----------
    tolerance, target_tolerance : str, float, dict or list
        A half-width such as "1%", 0.5 or "1% + 0.5": for all columns, by column, or for each.
    hidden, activation, stages, precision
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

    model_: Model

    def __init__(
        self,
        tolerance: Tolerance = None,
        *,
        target_tolerance: Tolerance = None,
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
        self.tolerance = tolerance
        self.target_tolerance = target_tolerance
        self.hidden = hidden
        self.activation = activation
        self.epochs = epochs
        self.coverage = coverage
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

    def fit(self, X: Data, y: Data, groups: Data = None) -> "IntervalRegressor":
        """`X` and `y` may each be an Interval of lower and upper ends, which takes no tolerance.

        Rows with one label in `groups` stay together when some are set aside.
        """
        vars(self).pop("model_", None)
        if y is None:
            raise ValueError("IntervalRegressor requires y to be passed, but the target y is None")
        self.model_ = train(
            self._columns(X, fitting=True),
            _checked_targets(y, "allow-nan" if self.drop_incomplete else True),
            groups=groups,
            tolerance=self.tolerance,
            target_tolerance=self.target_tolerance,
            categorical=self.categorical,
            recipe=self.recipe,
            settings=self._settings(),
            drop_incomplete=self.drop_incomplete,
            backend=self.backend,
            progress=_show if self.verbose else None,
        )
        return self

    def predict(self, X: Data) -> Floats:
        """The midpoint weights' output at the inputs' midpoints."""
        result: Floats = self._ask("predict", X, {})
        return result

    def predict_bounds(self, X: Data, **options: Any) -> Interval:
        """Guaranteed to hold the model's output. The options are those of `Model`."""
        return Interval(*self._ask("predict_bounds", X, {"method": self.method, **options}))

    def predict_band(self, X: Data, **options: Any) -> Interval:
        """A statistical band for the true target."""
        return Interval(*self._ask("predict_band", X, options))

    def save(self, path: FilePath) -> None:
        """Writes the model, for `dinn.load`, the program and the C library."""
        check_is_fitted(self)
        self.model_.save(path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _settings(self) -> dict[str, object]:
        seed = self.random_state
        if seed is not None and not isinstance(seed, numbers.Integral):
            seed = int(check_random_state(seed).randint(2**31))
        given = {
            "model.hidden": self.hidden,
            "model.activation": self.activation,
            "stages": self.stages,
            "stages.0.epochs": self.epochs,
            "stages.-1.coverage": self.coverage,
            "precision": self.precision,
            "seed": seed,
        }
        return {key: value for key, value in given.items() if value is not None} | {
            **(self.settings or {})
        }

    def _checked(self, X: Data, fitting: bool, reset: bool) -> Data:
        """A DataFrame keeps its labels and dates."""
        if is_interval(X):
            return Interval(
                self._checked(X[0], fitting, reset), self._checked(X[1], fitting, False)
            )
        finite = "allow-nan" if self.drop_incomplete and fitting else True
        demands = {"ensure_all_finite": finite, "ensure_min_samples": 2 if fitting else 1}
        return validate_data(self, X, reset=reset, skip_check_array=is_frame(X), **demands)

    def _columns(self, X: Data, fitting: bool) -> dict[str, Any]:
        columns = split(self._checked(X, fitting, reset=fitting))
        usual = [f"x{i}" for i in range(len(columns))]
        return dict(zip(getattr(self, "feature_names_in_", usual), columns, strict=True))

    def _ask(self, what: str, X: Data, options: Mapping[str, Any]) -> Any:
        check_is_fitted(self)
        columns, options = self._columns(X, fitting=False), {"backend": self.backend, **options}
        result = getattr(self.model_, what)(columns, **options)
        if np.isnan(result).any():
            row = np.argwhere(np.isnan(result))[0][int(is_interval(result))]
            status = self.model_.predict_all(columns, **options).status[row]
            raise ValueError(
                f"row {row} of X cannot be predicted: {status}. model_.{what} gives NaN there"
            )
        return result
