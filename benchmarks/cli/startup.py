"""`cardiuq --help` beside `import scipy.stats`, each in a new process."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

REPEATS = 7
COMMANDS = {
    "cardiuq --help": [Path(sys.executable).with_name("cardiuq"), "--help"],
    "import scipy.stats": [sys.executable, "-c", "import scipy.stats"],
}


def seconds(command: list) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


rounds = [[seconds(command) for command in COMMANDS.values()] for _ in range(REPEATS)]
medians = [median(times) for times in zip(*rounds, strict=True)]
for name, taken in zip(COMMANDS, medians, strict=True):
    print(f"{name:20} {taken:.3f} s")
print(f"{'ratio':20} {medians[0] / medians[1]:.2f}")
