import csv
import io
import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[2]
QUICK = [{"kind": "point", "epochs": 30, "rate": 0.02}]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def program(*arguments):
    command = [os.environ.get("DINN", ROOT / "build/dinn"), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def printed(*arguments):
    """The columns of `dinn predict`."""
    rows = list(csv.DictReader(io.StringIO(program("predict", *arguments))))
    return pd.DataFrame(rows).replace("", "nan")


def waves(rows=120):
    """Multiples of 1/64, which text and float64 both hold exactly."""
    x = np.random.default_rng(0).integers(-128, 128, (rows, 3)) / 64
    return x, np.round(64 * (np.sin(x[:, 0]) + x[:, 1] * x[:, 2] / 2)) / 64
