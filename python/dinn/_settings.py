"""Python values as settings of a recipe."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from dinn.interval import Data

# A half-width such as "1%", 0.5 or "1% + 0.5".
Size = str | float
# For every feature; by column, as a name or a position; or for each column in order.
Tolerance = Size | Mapping[Any, Size | None] | Sequence[Size | None] | None


def _plain(value: Data) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()


def setting(key: str, value: object) -> str:
    """JSON is YAML."""
    try:
        return f"{key}={json.dumps(value, ensure_ascii=False, default=_plain)}"
    except AttributeError:
        raise TypeError(f"{key} cannot be {value!r}") from None


def column_named(column: str | int, names: Sequence[str]) -> str:
    if not isinstance(column, str) and column not in range(len(names)):
        raise ValueError(f"there is no column {column!r}")
    return column if isinstance(column, str) else names[column]


def paired(name: str, names: Sequence[str]) -> str | None:
    """X, if this is X_lower or X_upper and both are there."""
    stem, _, end = name.rpartition("_")
    return (
        stem
        if end in ("lower", "upper") and {f"{stem}_lower", f"{stem}_upper"} <= set(names)
        else None
    )


def tolerance_rules(tolerance: Tolerance, names: Sequence[str], replaces: bool) -> list[str]:
    """One size for all `names` takes the place of the recipe's rules, if it `replaces`."""
    if tolerance is None:
        return []
    if isinstance(tolerance, str) or not getattr(tolerance, "ndim", hasattr(tolerance, "__len__")):
        if replaces:
            return [setting("data.uncertainty", [{"tolerance": str(tolerance)}])]
        return [setting("data.uncertainty.+", {"columns": names, "tolerance": str(tolerance)})]
    given: Any = tolerance
    if not hasattr(given, "items"):
        if len(given) != len(names) or getattr(given, "ndim", 1) != 1:
            raise ValueError(
                f"expected a tolerance for each of {len(names)} columns; "
                "where it differs by row, give an Interval of lower and upper ends"
            )
        given = dict(enumerate(given))
    rules = []
    for column, size in given.items():
        name = column_named(column, names)
        if size is not None and paired(name, names):
            raise ValueError(
                f"{name!r} is an end of an interval, which takes no tolerance; give it None"
            )
        rules += tolerance_rules(size, [name], replaces=False)
    return rules
