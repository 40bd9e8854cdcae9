"""The archive that scripts/bundle makes, unpacked somewhere else. DINN_BUNDLE names it."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from helpers import dinn

pytestmark = pytest.mark.skipif("DINN_BUNDLE" not in os.environ, reason="no bundle is named")
GLIBC = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0"}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("else where")
    subprocess.run(["tar", "xf", os.environ["DINN_BUNDLE"], "-C", folder], check=True)
    return folder / "dinn-bundle"


def test_it_is_under_50_mib_unpacked(bundle):
    assert sum(path.stat().st_size for path in bundle.rglob("*")) < 50 << 20


def test_it_takes_only_the_c_library_from_the_machine(bundle):
    programs = [bundle / "bin/dinn", *bundle.glob("tests/*")]
    assert len(programs) == 8
    for program in programs:
        listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
        found = dict(re.findall(r"(\S+) => (.*)", listing))
        outside = {name for name, path in found.items() if not path.startswith(str(bundle))}
        assert outside <= GLIBC and len(found) > len(outside)


def test_it_trains_and_predicts_on_the_processor_and_on_a_card(bundle, monkeypatch):
    program, datasets = bundle / "bin/dinn", bundle / "datasets"
    dinn("train", datasets / "pump.yaml", "--out", "m.h5", program=program)
    monkeypatch.setenv("LD_LIBRARY_PATH", os.environ["DINN_SHIM"])
    result = dinn("predict", "m.h5", datasets / "pump.csv", program=program)
    assert "backend: cuda" in result.stderr and "bounded 712 of 720" in result.stderr


def test_gpu_check_fails_without_a_card(bundle):
    result = dinn("--logs", "logs", program=bundle / "scripts/gpu-check", code=1)
    assert re.search("no (driver|device)", result.stdout) and Path("logs/devices.log").exists()
