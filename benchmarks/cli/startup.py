"""`cardiuq --help` beside `import scipy.stats`, each in a new process."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

REPEATS = 7
COMMANDS = {
    "cardiuq --help": [Path(sys.executable).with_name("cardiuq"), "--help"],
    "import scipy.stats": [sys.executable, "-c", "import scipy.stats"],
}


def seconds(command: list) -> tuple[float, float]:
    """On the clock, and of CPU."""
    before = os.times()
    subprocess.run(command, check=True, capture_output=True)
    after = os.times()
    return after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4])


rounds = [[seconds(command) for command in COMMANDS.values()] for _ in range(REPEATS)]
ours, theirs = np.median(rounds, axis=0)
print(f"{'':20} {'clock':>6} {'CPU':>6}")
for name, (clock, cpu) in zip([*COMMANDS, "ratio"], [ours, theirs, ours / theirs], strict=True):
    print(f"{name:20} {clock:6.2f} {cpu:6.2f}")
