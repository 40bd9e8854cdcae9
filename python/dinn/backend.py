"""Where a call runs: on which backend, and on which thread."""

import ctypes
import functools
import math
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

from dinn._library import Handle, dinn_backend_options, encoded, lib, make

T = TypeVar("T")
# So many multiplications take about as long as handing them to another thread and back.
SLIGHT_WORK = 10_000_000


@dataclass(frozen=True)
class Backend:
    """The program's --backend, --variant, --device and --threads. A name alone also serves."""

    name: str = "auto"
    variant: str = "auto"
    device: int = 0
    threads: int = 0

    def __post_init__(self) -> None:
        if not (0 <= self.device < 1 << 16 and 0 <= self.threads < 1 << 16):
            raise ValueError(f"the device or the number of threads is out of range in {self}")


class _Station:
    """The backends that one thread has opened, and the flag that cancels their work."""

    def __init__(self) -> None:
        self.process = os.getpid()
        self.cancel = ctypes.c_int()
        self.opened: dict[tuple[Backend, bool], Handle] = {}

    def backend(self, wanted: Backend, ieee_only: bool) -> Handle:
        if (handle := self.opened.get((wanted, ieee_only))) is None:
            names = encoded(wanted.name), encoded(wanted.variant)
            options = dinn_backend_options(
                *names, wanted.threads, ieee_only, wanted.device, ctypes.pointer(self.cancel)
            )
            handle = make(lib.dinn_backend_open, lib.dinn_backend_close, ctypes.byref(options))
            self.opened[wanted, ieee_only] = handle
        return handle


_own = threading.local()


def _station() -> _Station:
    if not hasattr(_own, "station") or _own.station.process != os.getpid():
        _own.station = _Station()
        _own.worker = ThreadPoolExecutor(1, "dinn")
    station: _Station = _own.station
    return station


@functools.lru_cache
def _chosen(wanted: Backend | str, alone: bool) -> Backend:
    chosen = wanted if isinstance(wanted, Backend) else Backend(wanted)
    return replace(chosen, threads=1) if alone else chosen


def run(
    job: Callable[[Handle, ctypes.c_int], T],
    wanted: Backend | str,
    ieee_only: bool,
    multiplications: float = math.inf,
) -> T:
    """Calls `job` with a backend and its flag.

    Python handles signals in the main thread, and not while that is in C, so its jobs go to a
    worker. That also keeps OpenMP's threads out of it, which a forked child would wait for in vain.
    A slight job stays where it is, and takes no other thread.
    """
    slight = multiplications < SLIGHT_WORK
    chosen, station = _chosen(wanted, slight), _station()
    if slight:
        return job(station.backend(chosen, ieee_only), station.cancel)

    def work() -> T:
        try:
            return job(station.backend(chosen, ieee_only), station.cancel)
        finally:
            station.cancel.value = 0

    main = threading.main_thread()
    if threading.current_thread() is not main or not main.is_alive():  # at exit, no worker starts
        return work()
    try:
        result: T = _own.worker.submit(work).result()
    except BaseException:
        station.cancel.value = 1
        _own.worker.submit(setattr, station.cancel, "value", 0).result()
        raise
    return result
