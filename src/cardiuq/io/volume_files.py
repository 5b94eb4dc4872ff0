"""Writing a labelled volume as an NPZ file that `read_volume` opens."""

import numpy as np

from cardiuq.core.files import PathLike, replacing
from cardiuq.geometry.volume import Volume


def write_volume(path: PathLike, volume: Volume) -> None:
    """Nodes in mm, tetrahedra from 0, and each label's name and isotropic conductivity."""
    numbers, labels = np.unique(volume.labels, return_inverse=True)
    names = [volume.names[number] for number in numbers]
    with replacing(path) as draft, draft.open("wb") as stream:
        np.savez_compressed(
            stream,
            vertices=volume.points,
            tets=volume.tetrahedra,
            labels=labels,
            label_names=names,
            conductivity=[volume.conductivity[name] for name in names],
        )
