"""A small program that clears up after a study that is killed.

It reads lines of JSON: whether to guard or let go, and a process group's number or a run's folder.
Its input closes when the study's process ends, however that happens.
"""

import json
import os
import shutil
import signal
import sys
from contextlib import suppress


def main() -> None:
    guarded = set()
    for guard, item in map(json.loads, sys.stdin):
        if guard:
            guarded.add(item)
        else:
            guarded.discard(item)
    for group in (item for item in guarded if isinstance(item, int)):
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    for folder in (item for item in guarded if isinstance(item, str)):
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
