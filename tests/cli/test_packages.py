"""The .deb and the wheel in the folder that DINN_PACKAGES names, away from the checkout."""

import os
import subprocess
import zipfile
from pathlib import Path

import pytest
from helpers import PUMP_RECIPE, PUMP_TABLE, ROOT, dinn

PACKAGES = os.environ.get("DINN_PACKAGES")
pytestmark = pytest.mark.skipif(not PACKAGES, reason="scripts/package makes them")

SESSION = """
import dinn, numpy as np, pickle, sys
assert dinn.__file__.startswith(sys.argv[1])
x = np.linspace(0, 1, 200).reshape(100, 2)
fitted = pickle.loads(pickle.dumps(dinn.IntervalRegressor(0.01, epochs=50).fit(x, x.sum(1))))
lower, upper = fitted.predict_bounds([[0.5, 0.51]])
assert 0.9 < lower < upper < 1.1 and dinn.load("m.h5").targets == ("flow_l_min",)
"""


def train_and_predict(program, expected_model):
    dinn("train", PUMP_RECIPE, "--out", "m.h5", program=program)
    expected = dinn("predict", expected_model, PUMP_TABLE).stdout
    assert dinn("predict", "m.h5", PUMP_TABLE, program=program).stdout == expected


def test_the_deb(pump_model):
    (deb,) = Path(PACKAGES).glob("*.deb")
    needs = dinn("--field", deb, "Depends", program="dpkg-deb").stdout
    assert all(name in needs for name in ("libhdf5", "libyaml", "libjansson", "libgomp"))
    dinn("--extract", deb, "root", program="dpkg-deb")
    assert Path("root/usr/include/dinn.h").exists()
    train_and_predict("root/usr/bin/dinn", pump_model)


def test_the_wheel(pump_model):
    (wheel,) = Path(PACKAGES).glob("*-py3-none-linux*.whl")
    python, target = ROOT / "build/python/bin/python", Path("site").resolve()
    assert "dinn/py.typed" in zipfile.ZipFile(wheel).namelist()
    pip = [python, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--target", target]
    subprocess.run([*pip, wheel], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(target))
        train_and_predict("site/bin/dinn", pump_model)
        subprocess.run([python, "-c", SESSION, target], check=True)
