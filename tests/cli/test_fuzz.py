"""Files damaged at random are read or refused, and never crash. It tells most under the
sanitizers. DINN_FUZZ_RUNS and DINN_FUZZ_SEED make a longer or another run."""

import os
import random
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import PROGRAM, PUMP_RECIPE, PUMP_TABLE, dinn, leave_checkpoint, settings

TABLE = b"""Log of the "east" pump,,
Day,id,a_lo,a_hi,b,r,mode,y
,,kPa,kPa,1/min,,,l
2026-03-30,s1,1.5,2,-200,0.1,fast,0.25
31-Mar-26,s2,"1e1",11,3,0.2,slow,7

2026-04-13 10:00,s3,NA,4,5,0,fast,9999
2026-04-14,s4,2,4,6,1,slow,8
"""
RECIPE = b"""data:
  file: t.csv
  targets: [y]
  date: day
  missing: [-200]
  uncertainty:
    - {tolerance: 1% + 0.1% FS + 2 digits, full_scale: 10, resolution: 0.1, months: [3, 4]}
    - {columns: b, radius: r, drift: 1%, per: year, since: 2026-01-01, where: mode = fast}
    - {columns: y, below: 1, above: 2%, from: 2026-03-31}
    - {columns: a, lower: a_lo, upper: a_hi}
  limits: [{columns: [b], lower: 0, upper: 100}]
model: {hidden: [4]}
stages: [{kind: point, epochs: 1}]
"""
RUNS = int(os.environ.get("DINN_FUZZ_RUNS", "200"))
SEED = int(os.environ.get("DINN_FUZZ_SEED", "0"))
PIECES = [bytes([byte]) for byte in b',;\t \n\r"#=_+-.:%[]{}&*09e\xff\xc2']
PIECES += [b"1e999", b"9" * 30, b"\xc2\xa0", b"header: none", b"\n\n", b"y", b"_lower"]


def damaged(text, draw):
    if draw.random() < 0.2 and text is TABLE:
        text = text.replace(b",", draw.choice([b" ", b";", b"\t"]))
    for _ in range(draw.randint(1, 4)):
        at, other = draw.randrange(len(text) + 1), draw.randrange(len(text) + 1)
        put = draw.choice([b"", draw.choice(PIECES), text[other : other + 20]])
        text = text[:at] + put + text[at + draw.choice([0, 0, 1, 1, 5, 60, 500]) :]
    return text


@pytest.mark.parametrize("name", ["t.csv", "r.yaml"])
def test_damage_never_crashes(name):
    draw, codes = random.Random(SEED), set()
    files = {"t.csv": TABLE, "r.yaml": RECIPE}
    commands = [["r.yaml"], ["--data", "t.csv", "--target", "y"]][: 2 if name == "t.csv" else 1]
    for run in range(RUNS):
        for each, text in files.items():
            Path(each).write_bytes(damaged(text, draw) if each == name and run else text)
        command = [PROGRAM, "prepare", *commands[run % len(commands)], "--out", "/dev/null"]
        result = subprocess.run(command, capture_output=True, timeout=60)
        assert result.returncode in ((0, 2) if run else (0,)), (
            Path(name).read_bytes(),
            result.stderr,
        )
        codes.add(result.returncode)
    assert codes == {0, 2}


SMALL = settings(
    "model.hidden=[3]",
    "stages=[{kind: point, epochs: 20, rate: 0.03}, {kind: settle}, {kind: calibrate}]",
)
STEPS = settings(
    "model.hidden=[3]", "stages.0.epochs=20", "stages.0.rate=0.03", "stages.1.epochs=2"
)


MODELS = {
    "model": SMALL,
    "process": settings(
        "model={kind: gaussian_process, inducing_points: 9}", "stages=[{kind: fit}]"
    ),
    "dropout": settings("model={kind: dropout, hidden: [3]}", "stages=[{kind: point, epochs: 1}]"),
}


def make(kind):
    """Leaves good.h5, and gives a command that reads z.h5 and writes all its results to `out`."""
    Path("t.csv").write_text("\n".join(PUMP_TABLE.read_text().splitlines()[:9]))
    if kind == "data":
        dinn("prepare", PUMP_RECIPE, "--out", "good.h5")
        return ["prepare", "--data", "z.h5", "--out", "out"]
    if kind in MODELS:
        dinn("train", PUMP_RECIPE, *MODELS[kind], "--out", "good.h5")
        return ["predict", "z.h5", "t.csv", "--backend", "reference", "--out", "out"]
    leave_checkpoint("good.h5", 182, PUMP_RECIPE, *STEPS)
    return ["train", PUMP_RECIPE, *STEPS, "--resume", "--checkpoint", "z.h5", "--out", "out"]


def outcome(command, **environment):
    result = subprocess.run(
        [PROGRAM, *map(str, command), "--quiet"],
        capture_output=True,
        timeout=60,
        env=os.environ | environment,
    )
    assert result.returncode in (0, 2, 3) and result.stderr.count(b"\n") <= 1, result.stderr
    return result.returncode


@pytest.mark.parametrize("kind", ["model", "checkpoint", "data"])
def test_damaged_bytes_are_refused_or_change_nothing(kind):
    command, draw = make(kind), random.Random(SEED)
    good = Path("good.h5").read_bytes()
    Path("z.h5").write_bytes(good)
    assert outcome(command) == 0
    wanted, refusals = Path("out").read_bytes(), 0
    # HDF5 itself leaks when it gives up on a damaged object.
    options = os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
    for run in range(RUNS // 4):
        at, length = draw.randrange(draw.choice([8000, len(good)])), draw.choice([1, 1, 8, 500])
        put = [draw.randbytes(length), bytes(length), b"\xff" * length][run % 3]
        Path("z.h5").write_bytes(good[:at] + put + good[at + length :] if run % 8 else good[:at])
        if outcome(command, ASAN_OPTIONS=options):
            refusals += 1
        else:
            assert Path("out").read_bytes() == wanted, (at, put)
    assert refusals > RUNS // 8


ODD_VALUES = [0, -1, 0.5, 2**31, 2**53, 1e300, np.inf, np.nan]


def tamper(file, draw):
    names = ["/"]
    file.visit(names.append)
    name = draw.choice(names)
    item, odd = file[name], draw.choice(ODD_VALUES)
    if len(item.attrs) and draw.random() < 0.9:
        item.attrs[draw.choice(list(item.attrs))] = draw.choice(
            [odd, odd, "", "x", [odd, odd], ["a", "b"]]
        )
        return
    values = item[()].astype(float) if isinstance(item, h5py.Dataset) else np.zeros(1)
    if name != "/":
        del file[name]
        values.flat[draw.randrange(values.size)] = odd
        choices = [values] * 5 + [
            values[:-1],
            values.T,
            values[None],
            values.astype("S9"),
            h5py.SoftLink("/"),
        ]
        if draw.random() < 0.9:
            file[name] = draw.choice(choices)


@pytest.mark.parametrize("kind", [*MODELS, "checkpoint", "data"])
def test_sound_files_with_wrong_contents_never_crash(kind):
    """These pass every checksum, and so reach dinn's own checks."""
    command, draw, codes = make(kind), random.Random(SEED), set()
    for _ in range(RUNS // 4):
        Path("z.h5").write_bytes(Path("good.h5").read_bytes())
        with h5py.File("z.h5", "r+") as file:
            tamper(file, draw)
        codes.add(outcome(command))
    assert codes >= {0, 2}
