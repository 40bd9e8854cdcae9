import pytest
from helpers import PUMP_RECIPE, dinn


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def pump_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("pump") / "pump.h5"
    dinn("train", PUMP_RECIPE, "--out", path)
    return path
