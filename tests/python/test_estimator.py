import dinn
import numpy as np
import pandas as pd
import pytest
from conftest import QUICK, printed, waves
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

# The default stages, without their trials.
GIVEN = {"stages.0.l2": 0, "stages.0.width_weight": 0.01}


@estimator_checks.parametrize_with_checks(
    [
        dinn.IntervalRegressor("1%", hidden=[16], epochs=60, settings=GIVEN),
        dinn.IntervalClassifier("1%", hidden=[16], epochs=60, settings=GIVEN),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_scikit_learns_check_of_column_names():
    estimator = dinn.IntervalRegressor(stages=QUICK)
    estimator_checks.check_dataframe_column_names_consistency("IntervalRegressor", estimator)


def test_the_default_stages_fit_bound_and_cover(capsys):
    x, y = waves(1200)
    y = y + np.random.default_rng(1).normal(0, 0.1, len(y))
    fitted = dinn.IntervalRegressor("1%", epochs=150, coverage=0.8, verbose=True).fit(
        x[:400], y[:400]
    )
    x, y = x[400:], y[400:]
    (lower, upper), band = fitted.predict_bounds(x), fitted.predict_band(x)
    assert fitted.score(x, y) > 0.95 and fitted.model_.info["band"]["rate"] == 0.8
    for inside in (x, x * 1.0099, x * 0.9901):
        assert np.all((lower <= fitted.predict(inside)) & (fitted.predict(inside) <= upper))
    assert 0.65 < np.mean((band.lower <= y) & (y <= band.upper)) < 0.95
    assert "400 usable rows" in (said := capsys.readouterr().err) and "bounds epoch" in said


def frame():
    x, y = waves()
    table = pd.DataFrame(x, columns=["y0", "p (kPa)", "group"])
    table["line"] = pd.Categorical(np.arange(len(x)) % 3 * 10)
    return table, y


def test_a_frame_keeps_its_names_and_labels_for_the_program():
    table, y = frame()
    fitted = dinn.IntervalRegressor({"p (kPa)": "2%", 0: 0.25}, target_tolerance=0.1, stages=QUICK)
    fitted.fit(table, pd.Series(y, name="flow"), groups=np.arange(len(y)) // 4).save("m.h5")
    assert fitted.model_.features == (*table.columns[:3], "line=0", "line=10", "line=20")
    table.to_csv("t.csv", index=False)
    lower = printed("m.h5", "t.csv")["flow_lower"].to_numpy(float)
    np.testing.assert_allclose(fitted.predict_bounds(table).lower, lower, 1e-7, 1e-7)
    assert fitted.fit(table, y).model_.targets == ("y0_",)
    with pytest.raises(ValueError, match="row 1 of X .* known category of line"):
        fitted.predict_bounds(table[:2].assign(line=[0, 5]))
    with pytest.raises(ValueError, match="row 0 of X .* missing group"):
        fitted.predict(table.assign(group=np.nan))
    with pytest.raises(ValueError, match="already have a column 'group'"):
        fitted.fit(table, table["group"])
    with pytest.raises(ValueError, match="not fitted"):
        fitted.predict(table)


def test_missing_values_are_left_out_only_when_asked():
    x, y = waves()
    x[3, 1] = y[4] = np.nan
    for given in ((x, y), (pd.DataFrame(x, columns=list("abc")), pd.Series(y, name="y"))):
        with pytest.raises(ValueError, match="NaN"):
            dinn.IntervalRegressor(stages=QUICK).fit(*given)
        fitted = dinn.IntervalRegressor(stages=QUICK, drop_incomplete=True).fit(*given)
        assert fitted.score(given[0][5:], y[5:]) > 0.5


def test_lower_and_upper_arrays():
    x, y = waves()
    ends = dinn.Interval(x - 0.125, x + 0.125)
    by_size = dinn.IntervalRegressor(0.125, target_tolerance=0.0625, stages=QUICK).fit(x, y)
    by_ends = dinn.IntervalRegressor(stages=QUICK).fit(ends, (y - 0.0625, y + 0.0625))
    np.testing.assert_array_equal(by_ends.predict_bounds(ends), by_size.predict_bounds(x))
    by_size.set_params(method="box")
    assert np.all(by_size.predict_bounds(x).lower < by_ends.predict_bounds(ends).lower)


def test_seeds():
    x, y = waves()
    seeds = [None, 0, np.int64(1), np.random.RandomState(5), np.random.RandomState(5)]
    found = [
        dinn.IntervalRegressor(stages=QUICK, random_state=s).fit(x, y).score(x, y) for s in seeds
    ]
    assert found[0] == found[1] != found[2] != found[3] == found[4]


def test_in_a_pipeline_and_a_search():
    pipeline = make_pipeline(StandardScaler(), dinn.IntervalRegressor(stages=QUICK))
    grid = {"intervalregressor__hidden": [(), (32, 32)]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*waves(300))
    assert search.best_params_ == {"intervalregressor__hidden": (32, 32)}


def test_masks_hide_values():
    x, y = waves()
    hidden = np.arange(len(y)) < 20
    masked = np.ma.masked_array(np.where(hidden, -999, y), hidden)
    with pytest.raises(ValueError, match="NaN"):
        dinn.IntervalRegressor(stages=QUICK).fit(x, masked)
    fitted = dinn.IntervalRegressor(stages=QUICK, drop_incomplete=True).fit(x, masked)
    assert fitted.score(x, y) > 0.5
    with pytest.raises(ValueError, match="NaN"):
        fitted.predict(np.ma.masked_greater(x, 1))
    assert fitted.model_.predict_all(np.ma.masked_greater([[0, 2, 0]], 1)).status == ["missing x1"]


def test_ends_in_a_frame_stay_a_pair_and_guesses_are_told():
    x, y = waves()
    table = pd.DataFrame({"a_lower": x[:, 0], "a_upper": x[:, 0] + 1, "b": x[:, 1]})
    table["zone"] = np.array(["NA", "EU"])[np.arange(len(x)) % 2]
    targets = pd.DataFrame({"v_lower": y, "v_upper": y + 0.1})
    estimator = dinn.IntervalRegressor([None, None, 0.1, None], stages=QUICK)
    model = estimator.fit(table, targets).model_
    assert (model.features, model.targets) == (("a", "b", "zone=EU", "zone=NA"), ("v",))
    assert estimator.fit(table, (targets.v_lower, targets.v_upper)).model_.targets == ("y0",)
    assert estimator.fit(table, pd.Series(y > 0, name="up")).model_.targets == ("up",)
    with pytest.raises(ValueError, match="'a_lower' is an end"):
        estimator.set_params(tolerance=[0, 0, 0, 0]).fit(table, y)
    guessed = table.assign(shop_id=7, t_min=0.0, t_max=1.0)
    with pytest.warns(UserWarning, match="t_min to t_max.*identify rows: shop_id"):
        estimator.set_params(tolerance=None).fit(guessed, y)


def test_a_classifier_of_images_keeps_its_labels_and_certifies():
    draws, labels = np.random.default_rng(0), np.array([10, 2, -1])
    kinds = draws.integers(0, 3, 300)
    x = draws.uniform(0, 0.2, (300, 1, 3, 6)) + np.eye(3)[kinds][:, None, :, None]
    layers = [{"kind": "conv", "filters": 4, "kernel": 2}, {"kind": "max_pool", "kernel": [1, 2]}]
    fitted = dinn.IntervalClassifier(0.1, layers=layers, hidden=[], epochs=40).fit(x, labels[kinds])
    assert list(fitted.classes_) == [-1, 2, 10] and fitted.model_.classes == ("-1", "10", "2")
    assert fitted.score(x, labels[kinds]) == fitted.certified_score(x, labels[kinds]) == 1
    assert fitted.certified_score(x, labels[kinds], tolerance=1) == 0
    lower, upper = fitted.predict_bounds(x)
    moved = fitted.predict_proba(x + draws.choice([-0.099, 0.099], x.shape))
    assert np.all((lower <= moved) & (moved <= upper))
    for model in (fitted, fitted.model_):
        with pytest.raises(ValueError, match="shape"):
            model.predict(x.transpose(0, 1, 3, 2))
