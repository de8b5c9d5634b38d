"""Timing, and the rows that every benchmark prints."""

import ctypes
import gc
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

_NOTICEABLE = 0.05  # seconds
_SAME_FIT = 5e-4


@dataclass
class Row:
    """One measured figure beside its target. `at_most` marks a figure that should be small."""

    job: str
    figure: float
    target: float
    detail: str
    at_most: bool = False

    @property
    def met(self):
        return self.figure <= self.target if self.at_most else self.figure >= self.target


def timed(call, repeats=3, warm_up=True):
    """The best wall time of `call` and its result. The warm-up leaves compilation out."""
    if warm_up:
        call()
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        best = min(best, time.perf_counter() - start)
    return best, result


def speed_up(job, ours, peer, peer_name, target, detail=""):
    times = f"{ours:.3g} s against {peer:.3g} s for {peer_name}"
    return Row(job, peer / ours, target, f"{times}; {detail}" if detail else times)


def versus(job, ours, peers, misfit=None):
    """Ours beside the fastest of `peers` that fits as well, or else beside the best-fitting one.

    `misfit(result)` scores every result by one formula. A peer may be ahead if it takes under
    50 ms or fits worse. A call that takes seconds runs once.
    """

    def measured(call):
        seconds, result = timed(call, 1, warm_up=False)
        if seconds < 3:
            seconds = min(seconds, timed(call, 2 if seconds > 0.3 else 5, warm_up=False)[0])
        return seconds, misfit(result) if misfit else 0.0

    ours()
    seconds, own = measured(ours)
    if not peers:
        return Row(f"{job}: seconds", seconds, np.inf, "no peer was run", at_most=True)
    found = {name: measured(call) for name, call in peers.items()}
    equal = [name for name, (_, fit) in found.items() if fit <= own * (1 + _SAME_FIT) + 1e-6]
    name = min(equal or found, key=lambda name: found[name][0 if equal else 1])
    theirs, fit = found[name]
    detail = f"misfit {own:.5g} against {fit:.5g}" if misfit else ""
    for other in found.keys() - {*equal} - {name}:
        if found[other][0] < seconds:
            detail += f"; {other} takes {found[other][0]:.3g} s at {found[other][1]:.5g}"
    return speed_up(job, seconds, theirs, name, float(bool(equal) and theirs > _NOTICEABLE), detail)


def extra_memory(call):
    """The bytes by which `call` raises this process's resident memory at its peak (Linux)."""

    def kilobytes(field):
        return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])

    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = kilobytes("VmRSS")
    call()
    return 1024 * (kilobytes("VmHWM") - before)


def in_r(script, values, *arguments):
    """Run R with vegan loaded and `values` as `numbers`. Returns what it prints, as numbers."""
    preamble = (
        "suppressMessages(library(vegan))\n"
        "given <- commandArgs(TRUE)\n"
        f"numbers <- readBin(given[1], 'double', {values.size})\n"
        "options(digits = 15)\n"
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "script.R").write_text(preamble + script)
        np.asarray(values, np.float64).tofile(Path(folder, "numbers"))
        command = ["Rscript", "script.R", "numbers", *map(str, arguments)]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, cwd=folder, check=True)
    return np.array(done.stdout.split(), float)
