from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def samples():
    """Small files that VTK, Gmsh and hdf5storage wrote: see samples/make.py."""
    return Path(__file__).parent / "samples"


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Writes files into a fresh folder, and gives the path of the first."""

    def write_files(files):
        folder = tmp_path_factory.mktemp("files")
        for name, content in files.items():
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / next(iter(files))

    return write_files
