"""Tables and recipes damaged at random are read or refused, and never crash. It tells most under
the sanitizers. DINN_FUZZ_RUNS and DINN_FUZZ_SEED make a longer or another run."""

import os
import random
import subprocess
from pathlib import Path

import pytest
from helpers import PROGRAM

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
    draw, codes = random.Random(int(os.environ.get("DINN_FUZZ_SEED", "0"))), set()
    files = {"t.csv": TABLE, "r.yaml": RECIPE}
    commands = [["r.yaml"], ["--data", "t.csv", "--target", "y"]][: 2 if name == "t.csv" else 1]
    for run in range(int(os.environ.get("DINN_FUZZ_RUNS", "200"))):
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
