import json
import resource
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import PUMP_RECIPE, PUMP_TABLE, arrays, dinn, predict, refused, same_arrays

FEATURES = ["speed_rpm", "inlet_kPa", "outlet_kPa", "temperature_C"]


def test_a_model_has_the_documented_layout(pump_model):
    with h5py.File(pump_model) as file:
        assert file.attrs["format_version"] == 1
        assert file.attrs["guarantees"] == "enclosure, trajectory"
        assert list(file["input"].attrs["names"]) == FEATURES
        assert list(file["output"].attrs["names"]) == ["flow_l_min"]
        assert file["input/shift"].shape == file["input/scale"].shape == (4,)
        for index, (shape, activation) in enumerate(
            [((32, 4), "relu"), ((32, 32), "relu"), ((1, 32), "identity")]
        ):
            layer = file[f"layers/{index}"]
            assert dict(layer.attrs) == {"kind": "dense", "activation": activation}
            assert layer["weight_mid"].shape == layer["weight_rad"].shape == shape
            assert layer["bias_mid"].shape == layer["bias_rad"].shape == shape[:1]
            assert np.all(layer["weight_rad"][()] > 0)


def test_a_prepared_data_set_trains_like_its_table(pump_model):
    dinn("prepare", PUMP_RECIPE, "--out", "d.h5")
    with h5py.File("d.h5") as file:
        assert (
            file.attrs["format_version"] == 1 and list(file["features"].attrs["names"]) == FEATURES
        )
        assert (
            file["features/lower"].shape == (712, 4) and file["targets/upper"].dtype == np.float64
        )
    dinn("train", PUMP_RECIPE, "--data", "d.h5", "--out", "m.h5")
    assert same_arrays(arrays("m.h5"), arrays(pump_model))


def write_data(lower, upper, names):
    with h5py.File("d.h5", "w") as file:
        file.attrs["format_version"] = 1
        file.create_dataset("features/lower", data=lower, compression="gzip")
        file["features/upper"] = upper
        file["features"].attrs["names"] = names


@pytest.mark.parametrize("names", [FEATURES[::-1], np.array(FEATURES[::-1], dtype="S")])
def test_data_written_by_h5py(pump_model, names):
    x = np.array([[20, 200, 100, 1500], [20, 200, np.nan, 1500]], dtype=np.float32)
    write_data(x, x + 1, names)
    rows = predict(pump_model, "d.h5")
    assert 95 < float(rows[0]["flow_l_min_mid"]) < 110 and rows[1]["status"] == "missing inlet_kPa"
    write_data(x + 1, x, names)
    refused("predict", pump_model, "d.h5", naming=["d.h5", "row 1", "speed_rpm"])


def replace(file, name, value):
    del file[name]
    file[name] = value


@pytest.mark.parametrize(
    ("damage", "naming"),
    [
        (lambda f: f.attrs.modify("format_version", 99), ["format_version is 99"]),
        (lambda f: f.attrs.pop("format_version"), ["format_version"]),
        (lambda f: f.pop("layers/1"), ["/layers/1"]),
        (lambda f: f.pop("layers/1/bias_rad"), ["/layers/1/bias_rad"]),
        (lambda f: replace(f, "layers/1/bias_mid", np.zeros(33)), ["/layers/1/bias_mid", "32"]),
        (lambda f: replace(f, "layers/1/weight_mid", np.zeros((32, 5))), ["/layers/1", "5 inputs"]),
        (lambda f: replace(f, "layers/2/bias_rad", [-1.0]), ["/layers/2/bias_rad", "-1"]),
        (lambda f: replace(f, "layers/2/bias_mid", [np.nan]), ["/layers/2/bias_mid", "nan"]),
        (lambda f: replace(f, "output/scale", [0.0]), ["/output", "scale"]),
        (lambda f: f["layers/0"].attrs.create("activation", "gelu"), ["/layers/0", "gelu"]),
        (lambda f: f["layers/0"].attrs.create("kind", "attention"), ["/layers/0", "attention"]),
        (lambda f: f["input"].attrs.create("names", ["a"]), ["/input", "4 values"]),
    ],
)
def test_damaged_models(pump_model, damage, naming):
    shutil.copy(pump_model, "m.h5")
    with h5py.File("m.h5", "r+") as file:
        damage(file)
    refused("predict", "m.h5", PUMP_TABLE, naming=["m.h5", *naming])


def test_a_file_cut_short_gives_one_line(pump_model):
    Path("m.h5").write_bytes(pump_model.read_bytes()[:9000])
    assert (
        dinn("info", "m.h5", code=2).stderr
        == "dinn: m.h5: this HDF5 file is damaged or cut short\n"
    )


def test_info(pump_model):
    model = json.loads(dinn("info", pump_model, "--json").stdout)
    assert model["features"] == FEATURES and model["parameters"] == 5 * 32 + 33 * 32 + 33
    assert "guarantees: enclosure, trajectory" in dinn("info", pump_model).stdout
    dinn("prepare", PUMP_RECIPE, "--out", "d.h5")
    data = json.loads(dinn("info", "d.h5", "--json").stdout)
    assert data["rows"] == 712 and data["features"][3]["mean_width"] == pytest.approx(0.6)


def test_an_unwritable_output_is_found_before_training():
    result = dinn("train", PUMP_RECIPE, "--out", "nowhere/m.h5", code=2)
    assert "nowhere/m.h5" in result.stderr and "epoch" not in result.stderr


def test_an_input_is_never_overwritten():
    shutil.copy(PUMP_TABLE, "t.csv")
    dinn("prepare", PUMP_RECIPE, "--data", "t.csv", "--out", "./t.csv", code=2)
    assert Path("t.csv").read_bytes() == PUMP_TABLE.read_bytes()


def test_a_link_is_followed_and_permissions_are_kept():
    Path("real.h5").touch(0o600)
    Path("link.h5").symlink_to("real.h5")
    dinn("prepare", PUMP_RECIPE, "--out", "link.h5")
    assert Path("link.h5").is_symlink() and h5py.is_hdf5("real.h5")
    assert Path("real.h5").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("command", ["train", "prepare", "predict"])
@pytest.mark.parametrize("room", [2048, 16000])
def test_a_full_disk_leaves_the_old_file(pump_model, command, room):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    Path("kept").write_text("precious")
    inputs = [pump_model, PUMP_TABLE] if command == "predict" else [PUMP_RECIPE]
    result = dinn(command, *inputs, "--out", "kept", code=1, preexec_fn=limit_files)
    assert result.stderr.endswith("kept: cannot write: File too large\n")
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]


def test_thousands_of_column_names_fit():
    names = [f"x{i}" for i in range(5000)]
    Path("t.csv").write_text(",".join([*names, "y"]) + "\n" + ",".join(["1"] * 5001))
    dinn("prepare", "--data", "t.csv", "--target", "y", "--out", "d.h5")
    with h5py.File("d.h5") as file:
        assert list(file["features"].attrs["names"]) == names


@pytest.mark.parametrize("lost", [1, 12, 25])
def test_a_file_that_lacks_its_last_bytes_is_refused(pump_model, lost):
    Path("m.h5").write_bytes(pump_model.read_bytes()[:-lost])
    assert "cut short" in dinn("info", "m.h5", code=2).stderr


def test_a_damaged_tolerance_is_refused(pump_model):
    good = pump_model.read_bytes()
    assert good.count(b"0.5%") == 1
    Path("m.h5").write_bytes(good.replace(b"0.5%", b"0.1%"))
    refused("predict", "m.h5", PUMP_TABLE, naming=["m.h5", "damaged"])


@pytest.mark.parametrize("name", ["features/lower", "layers/0/weight_mid"])
def test_absurd_sizes_are_refused(pump_model, name):
    shutil.copy(pump_model, "m.h5")
    dinn("prepare", PUMP_RECIPE, "--out", "d.h5")
    with h5py.File("d.h5" if "features" in name else "m.h5", "r+") as file:
        del file[name]
        file.create_dataset(name, shape=(10**9, 4), dtype="f4", chunks=(100, 4))
    refused("predict", "m.h5", "d.h5", naming=[name, "claims 4e+09 numbers"])


def test_a_prepared_set_refuses_to_ignore_what_it_lacks():
    Path("t.csv").write_text("a,b,y\n1,3,1\n2,1,2\n3,2,4\n")
    dinn("prepare", "--data", "t.csv", "--target", "y", "--out", "d.h5")
    refused("train", "--data", "d.h5", "--ignore", "bb", naming=["bb"])
