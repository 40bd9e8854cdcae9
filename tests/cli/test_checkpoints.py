"""Runs that are stopped, killed or short of disk, and then resumed."""

import json
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import h5py
import pytest
from helpers import (
    PROGRAM,
    PUMP_RECIPE,
    PUMP_TABLE,
    check_move_between_backends,
    dinn,
    leave_checkpoint,
    predict,
    settings,
)

CHECKPOINT = Path("m.h5.checkpoint")
STOPS = "stages.1.stop={patience: 3, max_width: 100}"
RECIPES = {
    "paper": settings("stages.0.epochs=10", "stages.1.epochs=10", "stages.1.batch=64"),
    "stopping": settings("stages.0.epochs=10", "stages.1.batch=64", "stages.1.rate=1e-4", STOPS),
    "float64": [
        *settings("stages.0.epochs=10", "stages.1.optimizer=adam", "stages.1.batch=64"),
        *["--precision", "float64"],
    ],
    "default": settings(
        "model={hidden: [12, 12]}",
        "stages=[{kind: bounds, epochs: 12, rate: 0.03}, {kind: settle}, {kind: calibrate}]",
    ),
}
# More than half of a run's steps,  so that it saves just once. An epoch has 9, and the band 3,000.
LEFT_AFTER = {
    "paper": (91, 99, 100, 179),
    "stopping": (90, 91, 116),
    "float64": (150, 269),
    "default": (2700, 4500),
}
LONG = settings("stages.0.epochs=1500", "stages.1.epochs=1500", "stages.1.rate=1e-10")


def train(*options, out="m.h5", code=0, **more):
    return dinn("train", PUMP_RECIPE, *options, "--out", out, code=code, **more).stderr


def start(*options):
    command = [PROGRAM, "train", PUMP_RECIPE, *options, "--out", "m.h5"]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def position(path=CHECKPOINT):
    with h5py.File(path) as file:
        group = file["checkpoint"]
        return tuple(int(group[name][0]) for name in ("stage", "epoch", "step") if name in group)


def same_files(first="m.h5", second="whole.h5"):
    return Path(first).read_bytes() == Path(second).read_bytes()


@pytest.mark.parametrize("name", RECIPES)
def test_a_resumed_run_writes_the_same_file_from_any_step(name):
    recipe = RECIPES[name]
    train(*recipe, out="whole.h5")
    for steps in LEFT_AFTER[name]:
        # Steps of folds that run side by side would not all be counted.
        leave_checkpoint(CHECKPOINT, steps, PUMP_RECIPE, *recipe, "--threads", "1")
        assert "resumes from m.h5.checkpoint\n" in train(*recipe, "--resume")
        assert same_files() and not CHECKPOINT.exists()


def kill_at_random(recipe, draw):
    """Resumes a run that saves often, and kills it soon after it has begun to train."""
    with start(*recipe, "--resume", "--checkpoint-steps", "20") as run:
        assert any(line.startswith("stage") for line in run.stderr)
        time.sleep(draw.uniform(0, 0.03))
        run.kill()
    assert run.returncode == -signal.SIGKILL
    return position() if CHECKPOINT.exists() else ()


def test_a_hundred_kills():
    train(*LONG, out="whole.h5")
    draw = random.Random(0)
    reached = [kill_at_random(LONG, draw) for _ in range(100)]
    assert reached == sorted(reached) and len(set(reached)) > 5
    train(*LONG, "--resume")
    assert same_files()


def test_kills_lose_no_trial_of_the_tuner():
    recipe, draw, trials = RECIPES["default"], random.Random(0), set()
    train(*recipe, out="whole.h5")
    while (where := kill_at_random(recipe, draw)) < (1,):
        if where:
            with h5py.File(CHECKPOINT) as file:
                trials.add(int(file["checkpoint/trial_numbers"][0]))
    assert len(trials) > 3
    train(*recipe, "--resume")
    assert same_files()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_saves_the_run(number):
    train(*LONG, out="whole.h5")
    with start(*LONG, "--resume") as run:
        assert any("epoch 150/" in line for line in run.stderr)
        run.send_signal(number)
        run.send_signal(number)
        assert "stopped in stage" in run.stderr.read()
    assert run.returncode == 4 and not Path("m.h5").exists()
    assert json.loads(dinn("info", CHECKPOINT, "--json").stdout)["kind"] == "checkpoint"
    assert predict(CHECKPOINT, PUMP_TABLE)[0]["status"] == "ok"
    train(*LONG, "--resume", "--threads", "1")
    assert same_files()


def test_metrics_are_the_history_and_are_never_overwritten():
    run = [*RECIPES["paper"], "--metrics", "log.jsonl", "--quiet"]
    assert train(*run) == train(*run) == ""
    lines = [json.loads(line) for line in Path("log.jsonl").read_text().splitlines()]
    with h5py.File("m.h5") as file:
        assert file.attrs["version"] == dinn("--version").stdout.split()[1]
        for key in ("stage", "epoch", "mse_lower", "mse_upper"):
            assert [line[key] for line in lines] == 2 * list(file["history"][key])
    assert sum("ending" in line for line in lines) == 4 and lines[0]["mean_width"] is None
    assert "something else" in train("--metrics", "./m.h5", code=2)
    assert "gets no more lines" in train(*RECIPES["paper"], "--metrics", "/dev/full")


def test_checkpoints_come_by_time():
    with start(*settings("stages.0.epochs=1000000"), "--checkpoint-seconds", "1", "--quiet") as run:
        deadline = time.monotonic() + 60
        while not CHECKPOINT.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        run.kill()
    assert position() > (0, 0, 0)


def test_a_full_disk_keeps_the_last_checkpoint():
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (16000, 16000))

    recipe = RECIPES["paper"]
    train(*recipe, out="whole.h5")
    leave_checkpoint(CHECKPOINT, 100, PUMP_RECIPE, *recipe)
    before = CHECKPOINT.read_bytes()
    log = train(*recipe, "--resume", "--checkpoint-steps", "40", code=1, preexec_fn=limit_files)
    assert "goes on without a new checkpoint" in log and "ran all 10 epochs" in log
    assert CHECKPOINT.read_bytes() == before and len(list(Path().iterdir())) == 2
    train(*recipe, "--resume")
    assert same_files()


def test_what_does_not_fit_the_checkpoint_is_refused(pump_model):
    recipe = RECIPES["paper"]
    leave_checkpoint(CHECKPOINT, 100, PUMP_RECIPE, *recipe)
    before = CHECKPOINT.read_bytes()
    Path("other.csv").write_text("\n".join(PUMP_TABLE.read_text().splitlines()[:-1]))
    Path("renamed.csv").write_text(PUMP_TABLE.read_text().replace("speed_rpm", "speed"))
    for options, naming in [
        ([], "would be lost; resume from it"),
        (["--resume", "--set", "stages.0.rate=1e-3"], "had 'rate: 3e-3', and now has 'rate: 1e-3'"),
        (["--resume", "--data", "other.csv"], "changed data"),
        (["--resume", "--data", "renamed.csv"], "names or groups have changed"),
        (["--resume", "--checkpoint", pump_model], "no checkpoint"),
        (["--resume", "--checkpoint", PUMP_TABLE], "not an HDF5 file"),
        (["--checkpoint", "./m.h5"], "not that of --out"),
    ]:
        assert naming in train(*recipe, *options, code=2)
        assert CHECKPOINT.read_bytes() == before and not Path("m.h5").exists()


def test_a_changed_warm_start_is_refused():
    train(*RECIPES["paper"], out="start.h5")
    recipe = [*RECIPES["paper"], *settings("model={from: start.h5}")]
    leave_checkpoint(CHECKPOINT, 100, PUMP_RECIPE, *recipe)
    train(*settings("stages.0.epochs=11"), out="start.h5")
    assert "model.from" in train(*recipe, "--resume", code=2)


@pytest.mark.parametrize("name", ["checkpoint/first_moment", "checkpoint/step", "input/shift"])
def test_a_damaged_checkpoint_is_refused(name):
    leave_checkpoint(CHECKPOINT, 100, PUMP_RECIPE, *RECIPES["paper"])
    with h5py.File(CHECKPOINT) as file:
        at = file[name].id.get_chunk_info(0).byte_offset
    damaged = bytearray(CHECKPOINT.read_bytes())
    damaged[at] ^= 1
    CHECKPOINT.write_bytes(damaged)
    assert f"{name} is damaged" in train(*RECIPES["paper"], "--resume", code=2)


def test_a_run_moves_between_backends():
    check_move_between_backends("cpu", "reference")
