import os
import shutil
from pathlib import Path

# The suite runs one process for each core, and threads on top of that only wait for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def unavailable(reason):
    """Skip in a plain clone, but fail in CI, where nothing may be left out."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        unavailable("the data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def program():
    """Finds an outside program on the PATH."""
    return lambda name: shutil.which(name) or unavailable(f"{name} is not installed")
