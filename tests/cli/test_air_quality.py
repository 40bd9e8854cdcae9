"""The published table, and the paper's uncertainty."""

import csv
import datetime

import numpy as np
import pytest
from helpers import AIR_QUALITY, DATA, PAPER_RECIPE, arrays, dinn, needs_air_quality, same_arrays

pytestmark = needs_air_quality
COLUMNS = [
    "PT08.S2(NMHC)",
    "PT08.S3(NOx)",
    "PT08.S4(NO2)",
    "PT08.S5(O3)",
    "T",
    "RH",
    "AH",
    "CO(GT)",
]


def prepare(table):
    dinn("prepare", PAPER_RECIPE, "--data", table, "--out", "d.h5")
    return arrays("d.h5")


def test_the_intervals_are_the_papers():
    with open(AIR_QUALITY, newline="") as file:
        rows = [row for row in csv.DictReader(file, delimiter=";") if row["Date"]]
    values = np.array([[float(row[name].replace(",", ".")) for name in COLUMNS] for row in rows])
    usable = np.all(values != -200, axis=1)
    days = [datetime.datetime.strptime(row["Date"], "%d/%m/%Y") for row in rows]
    beta = np.full(values.shape, 0.01)
    beta[[3 <= day.month <= 6 for day in days], 1] = 0.1
    beta[:, -1] = 0
    weeks = np.array([(day - datetime.datetime(2004, 3, 8)).days // 7 for day in days])

    data = prepare(AIR_QUALITY)
    assert len(rows) == 9357 and usable.sum() == 7344
    assert np.array_equal(data["week"], weeks[usable])
    for end, sign in (("lower", -1), ("upper", 1)):
        found = np.hstack([data[f"features/{end}"], data[f"targets/{end}"]])
        assert np.allclose(
            found, (values + sign * beta / 2 * abs(values))[usable], rtol=1e-14, atol=0
        )


@pytest.mark.parametrize("table", sorted(DATA.glob("air-quality/resaved/*.csv")), ids=str)
def test_resaved_copies_read_alike(table):
    assert same_arrays(prepare(table), prepare(AIR_QUALITY))
