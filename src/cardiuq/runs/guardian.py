"""A small program that ends a study's processes if the study itself is killed.

It reads lines with a process group's number: positive to guard it, negative to let it go. Its
input closes when the study's process ends, however that happens.
"""

import os
import signal
import sys


def main() -> None:
    groups = set()
    for line in sys.stdin:
        if int(line) > 0:
            groups.add(int(line))
        else:
            groups.discard(-int(line))
    for group in groups:
        try:
            os.killpg(group, signal.SIGKILL)
        except OSError:
            continue


if __name__ == "__main__":
    main()
