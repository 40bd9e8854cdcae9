"""Python values as settings of a recipe."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

# A half-width such as "1%", 0.5 or "1% + 0.5".
Size = str | float
# For every feature; by column, as a name or a position; or for each column in order.
Tolerance = Size | Mapping[Any, Size] | Sequence[Size] | None


def _plain(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()


def setting(key: str, value: object) -> str:
    """JSON is YAML."""
    try:
        return f"{key}={json.dumps(value, ensure_ascii=False, default=_plain)}"
    except AttributeError:
        raise TypeError(f"{key} cannot be {value!r}") from None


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
        if not isinstance(column, str) and column not in range(len(names)):
            raise ValueError(f"there is no column {column!r} to have a tolerance")
        name = column if isinstance(column, str) else names[column]
        rules += tolerance_rules(size, [name], replaces=False)
    return rules
