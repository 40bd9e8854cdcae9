"""Training with several processes, under Open MPI."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import (
    PROGRAM,
    PUMP_RECIPE,
    PUMP_TABLE,
    arrays,
    check_holds_real_run,
    dinn,
    settings,
    start_real_run,
)

pytestmark = pytest.mark.skipif(
    not Path(PROGRAM).with_name("libdinn-mpi.so").exists(), reason="not built with MPI"
)
CHECKPOINT = Path("m.h5.checkpoint")
LONG = settings("stages.0.epochs=500", "stages.1.epochs=500", "stages.1.rate=1e-10")
DEFAULT = settings(
    "model={hidden: [12, 12]}",
    "stages=[{kind: bounds, epochs: 12, rate: 0.03}, {kind: settle}, {kind: calibrate}]",
)


@pytest.fixture(autouse=True)
def open_mpi(monkeypatch):
    """Its own leaks are no concern here, and ranks may outnumber the cores."""
    for name, value in {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_hwloc_base_binding_policy": "none",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "OMPI_MCA_odls_base_sigkill_timeout": "0",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_plm_rsh_agent": "false",
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0",
    }.items():
        monkeypatch.setenv(name, value)


def command(*options, out="m.h5"):
    return [PROGRAM, "train", *map(str, [PUMP_RECIPE, *options, "--out", out])]


def train(ranks, *options, code=0, **more):
    return dinn(
        "-n", ranks, *command(*options, **more), program="mpirun", code=code, timeout=120
    ).stderr


def same_files():
    return Path("m.h5").read_bytes() == Path("whole.h5").read_bytes()


@pytest.mark.parametrize(("ranks", "batch"), [(2, 64), (3, 79)])
def test_a_team_encloses_the_run_of_one_process(ranks, batch):
    """With a batch of 79, the last two of the 555 rows are a batch, of which a rank has none."""
    enclose = start_real_run(batch)
    log = train(ranks, *enclose, "--validate-every", "7", "--metrics", "log.jsonl")
    assert log.count("ran all 4 epochs") == 1 and f"{ranks} ranks" in log
    assert len(Path("log.jsonl").read_text().splitlines()) == 5
    check_holds_real_run()
    team, alone = arrays("m.h5"), arrays("whole.h5")
    for name in ("loss_lower", "loss_upper", "mse_lower", "mse_upper"):
        assert team[f"history/{name}"][-1] == pytest.approx(alone[f"history/{name}"][-1], rel=0.01)


def test_the_default_stages_come_to_the_same_model():
    dinn(*command(*DEFAULT, "--precision", "float64", out="alone.h5")[1:])
    assert "enclosed the optimal correction" in train(3, *DEFAULT, "--precision", "float64")
    team, alone = arrays("m.h5"), arrays("alone.h5")
    for name in (name for name in alone if name.startswith("layers")):
        assert np.allclose(team[name], alone[name], rtol=1e-6, atol=1e-9), name
    assert team["band/factor"] == pytest.approx(alone["band/factor"], rel=0.05)


def ranks_of(launcher):
    children = Path(f"/proc/{launcher.pid}/task").glob("*/children")
    return [int(pid) for path in children for pid in path.read_text().split()]


def start(*options):
    run = subprocess.Popen(
        ["mpirun", "-n", "2", *command(*options)], stderr=subprocess.PIPE, text=True
    )
    assert any(line.startswith("stage") for line in run.stderr)
    return run


def test_a_killed_rank_loses_nothing():
    train(2, *LONG, out="whole.h5")
    draw, reached = random.Random(0), set()
    for kill in range(6):
        with start(*LONG, "--resume", "--checkpoint-steps", "50") as run:
            while not CHECKPOINT.exists():
                time.sleep(0.01)
            time.sleep(draw.uniform(0.02, 0.05))
            os.kill(sorted(ranks_of(run))[kill % 2], signal.SIGKILL)
            run.communicate(timeout=60)
        assert run.returncode not in (0, 4)
        with h5py.File(CHECKPOINT) as file:
            reached.add(file["checkpoint/parameters"][()].tobytes())
    assert len(reached) > 1
    assert "resumes from m.h5.checkpoint\n" in train(2, *LONG, "--resume")
    assert same_files() and not CHECKPOINT.exists()


def test_a_signal_to_any_rank_saves_the_run():
    train(2, *LONG, out="whole.h5")
    with start(*LONG, "--resume") as run:
        os.kill(max(ranks_of(run)), signal.SIGUSR1)
        assert run.communicate(timeout=60)[1].count("dinn: stopped in stage") == 1
    assert run.returncode == 4
    shutil.copy(CHECKPOINT, "other.h5.checkpoint")
    train(2, *LONG, "--resume")
    assert same_files()
    assert (
        "in 2 ranks wrote; the guarantees hold"
        in dinn(*command(*LONG, "--resume", out="other.h5")[1:]).stderr
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--seed", "1"], "dinn: rank 1 has another recipe"),
        (["--data", "other.csv"], "dinn: rank 1 has another data"),
        (["--data", "none.csv"], "dinn: rank 1: none.csv: No such file"),
    ],
)
def test_a_rank_that_differs_ends_them_all(options, message):
    Path("other.csv").write_text("\n".join(PUMP_TABLE.read_text().splitlines()[:-1]))
    both = ["-n", 1, *command(), ":", "-n", 1, *command(*options)]
    assert message in dinn(*both, program="mpirun", code=2, timeout=60).stderr
    assert not Path("m.h5").exists()


def test_a_launcher_needs_the_module_or_no_mpi():
    alone = shutil.copy(PROGRAM, "./dinn")
    launched = {"program": alone, "env": os.environ | {"PMI_SIZE": "2"}}
    assert "built without MPI" in dinn(*command()[1:], code=1, **launched).stderr
    dinn(*command("--no-mpi")[1:], **launched)


def test_a_dry_run_is_told_once():
    result = dinn("-n", 2, *command(*DEFAULT, "--dry-run", "--json"), program="mpirun", timeout=120)
    assert len(json.loads(result.stdout)["parts"]) == 5 and not list(Path().iterdir())


@pytest.mark.skipif("DINN_SHIM" not in os.environ, reason="not built with CUDA")
def test_each_rank_takes_a_card_of_its_own(monkeypatch):
    short = settings("stages.0.epochs=2", "stages.1.epochs=1", "stages.1.batch=100")
    train(2, *short, out="cpu.h5")
    monkeypatch.setenv("LD_LIBRARY_PATH", os.environ["DINN_SHIM"])
    monkeypatch.setenv("DINN_SHIM_DEVICES", "2")
    first = ["-n", 1, *command(*short), ":", "-n", 1]
    assert "backend: cuda" in dinn(*first, *command(*short), program="mpirun", timeout=120).stderr
    cards, cpu = arrays("m.h5", "layers"), arrays("cpu.h5", "layers")
    assert all(np.allclose(cards[name], cpu[name], atol=1e-4) for name in cpu)
    # The second rank's card fails, which shows that it has turned to that one.
    broken = ["env", "DINN_SHIM_BROKEN_DEVICE=1", *command(*short)]
    assert "dinn: rank 1: " in dinn(*first, *broken, program="mpirun", code=1, timeout=120).stderr


def test_ranks_drop_the_units_that_one_process_would_and_fit_no_gaussian_process():
    options = settings(
        "model={kind: dropout, hidden: [9], jitter: 0.1}", "stages=[{kind: point, epochs: 3}]"
    )
    train(2, *options)
    dinn("train", PUMP_RECIPE, *options, "--out", "whole.h5")
    team, alone = (arrays(f"{name}.h5", "layers") for name in ("m", "whole"))
    assert all(team[name] == pytest.approx(alone[name], abs=1e-5) for name in team)
    options = settings("model={kind: gaussian_process}", "stages=[{kind: fit}]")
    assert "fitted by one process" in train(2, *options, code=2)
