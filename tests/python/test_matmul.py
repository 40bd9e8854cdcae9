from decimal import Decimal
from fractions import Fraction

import dinn
import numpy as np
import pandas as pd
import pytest

exact = np.vectorize(Fraction, otypes=[object])


def draw(shape, seed):
    draws = np.random.default_rng(seed)
    lower = draws.normal(size=shape)
    return dinn.Interval(lower, lower + draws.uniform(0, 0.1, shape))


@pytest.mark.parametrize(
    "backend", ["auto", "reference", dinn.Backend("cpu", "portable", threads=3)]
)
@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(("product", "most"), [("fast", 1.5), ("exact", 1.001)])
def test_it_holds_the_exact_hull_and_little_more(backend, precision, product, most):
    a, b = draw((5, 9), 0), draw((9, 4), 1)
    corners = np.array([exact(x)[:, :, None] * exact(y) for x in a for y in b])
    least, greatest = corners.min(0).sum(1), corners.max(0).sum(1)
    lower, upper = dinn.matmul(a, b, product=product, precision=precision, backend=backend)
    assert np.all(exact(lower) <= least) and np.all(greatest <= exact(upper))
    assert np.all(upper - lower <= most * (greatest - least))


def test_real_matrices_get_their_rounding_enclosed():
    a, b = draw((6, 50), 0).lower, draw((50, 3), 1).lower
    lower, upper = dinn.matmul(a, b)
    truth = exact(a) @ exact(b)
    assert np.all((exact(lower) <= truth) & (truth <= exact(upper)) & (upper - lower < 1e-12))
    assert np.all(lower < upper)


SHAPES = [
    ((3,), (3,)),
    ((2, 3), (3,)),
    ((3,), (3, 4)),
    ((3,), (5, 3, 4)),
    ((5, 2, 3), (3,)),
    ((5, 2, 3), (3, 4)),
    ((2, 3), (5, 3, 4)),
    ((6, 1, 2, 3), (5, 3, 4)),
    ((2, 0), (0, 4)),
    ((0, 3), (3, 4)),
]


@pytest.mark.parametrize("shapes", SHAPES)
def test_shapes_are_numpys(shapes):
    a, b = (np.random.default_rng(0).integers(-9, 9, shape[::-1]).T for shape in shapes)
    for end in dinn.matmul(a, (b, b), product="exact"):
        assert end.shape == np.shape(a @ b) and np.array_equal(end, a @ b)


def test_unbounded_operands_and_results_chain():
    whole = dinn.matmul(dinn.Interval([[0.0, 1]], [[np.inf, 1]]), [[1.0], [1]], product="exact")
    assert (whole.lower, whole.upper) == (1, np.inf)
    assert dinn.matmul(whole, [[-2]], product="exact") == (-np.inf, -2)


@pytest.mark.parametrize(
    ("a", "options", "words"),
    [
        (np.ones((2, 3)), {}, "shapes"),
        (1.0, {}, "shapes"),
        (dinn.Interval([1, 2], [1, 1]), {}, "not an interval"),
        (dinn.Interval([1, 2], [3]), {}, "shape"),
        ([1, np.nan], {}, "not an interval"),
        ([1, 2**53 + 1], {}, "exactly"),
        ([0.5, 2**53 + 1], {}, "exactly"),
        (pd.DataFrame({"a": [0.5], "b": [2**53 + 1]}), {}, "exactly"),
        (np.ma.masked_equal([1, 2], 2), {}, "not an interval"),
        ([1, Decimal("0.1")], {}, "exactly"),
        ([1, Fraction(1, 3)], {}, "exactly"),
        (np.array([1, 1], np.longdouble) / 3, {}, "exactly"),
        ([1, 1j], {}, "real numbers"),
        (["1", "2"], {}, "real numbers"),
        ([1, 2], {"product": "slow"}, "fast, exact"),
        ([1, 2], {"backend": "gpu"}, "no backend 'gpu'"),
    ],
)
def test_bad_operands(a, options, words):
    with pytest.raises(ValueError, match=words):
        dinn.matmul(a, [1, 2**60], **options)


def test_a_backend_that_is_absent_does_not_give_way():
    with pytest.raises(dinn.DinnError):
        dinn.matmul([1], [1], backend="cuda")
