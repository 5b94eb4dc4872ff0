"""CPU time of a 5p cohort, by Python and by the CLI: python benchmarks/calibration/speed.py"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from patients import synthetic

import cardiuq as cq

STUDY = """kind = "calibration"
model = { builtin = "circulation", setup = "5p" }
cohort = { file = "patients.csv" }
training = { budget = 256 }
"""


def main() -> None:
    cq.models.circulation()
    for count in (10, 100):
        table = pd.DataFrame(targets for _, targets in synthetic("5p", count, seed=2))
        started = time.process_time()
        calibrator = cq.train(cq.models.circulation, *cq.models.circulation_setup("5p"), budget=256)
        calibrator.calibrate_cohort(table, progress=False)
        python = time.process_time() - started
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(Path(folder, "patients.csv"), index=False)
            Path(folder, "study.toml").write_text(STUDY)
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            command = [Path(sys.executable).with_name("cardiuq"), "run", "study.toml"]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            size = Path(folder, "study.html").stat().st_size / 1e6
        cli = sum(after[:2]) - sum(before[:2])
        print(
            f"{count} patients: Python {python:.1f} s; command line {cli:.1f} s, "
            f"{after.ru_maxrss / 1e3:.0f} MB of memory, report of {size:.1f} MB"
        )


if __name__ == "__main__":
    main()
