import numpy as np
import pytest

import cardiuq as cq
from cardiuq.reconstruction.methods import Autoencoder


def test_the_autoencoder_separates_factors_and_images_another_models_beat(beat, image_of):
    pytest.importorskip("numpyro")
    prior = Autoencoder(beats=1000, steps=700, starts=4)
    image = image_of(beat.qrs[:, ::5], rate=100, prior=prior)
    separation = image.info["separation"]
    assert separation["origin"]["origin"] > 0.9 and separation["origin"]["conduction"] < 0.1
    assert separation["conduction"]["conduction"] > 0.3 > separation["conduction"]["origin"]
    score = image.score(beat.truth[:, :70:5])
    assert score["error"] < 0.7 and score["coverage"] > 0.85
    decoded = image.groups["posterior"]["activation"].mean(("chain", "draw"))
    assert np.corrcoef(decoded, beat.known["activation"])[0, 1] > 0.85


def test_a_whole_beat_is_refused(beat, image_of):
    pytest.importorskip("numpyro")
    with pytest.raises(cq.InputError, match="only the QRS"):
        image_of(beat.signals, prior="autoencoder")
