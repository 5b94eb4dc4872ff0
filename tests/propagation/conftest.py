import numpy as np
import pytest

import cardiuq as cq


@pytest.fixture(scope="session")
def ishigami():
    def model(x1, x2, x3):
        return np.sin(x1) + 7 * np.sin(x2) ** 2 + 0.1 * x3**4 * np.sin(x1)

    return model, dict.fromkeys(["x1", "x2", "x3"], (-np.pi, np.pi))


@pytest.fixture(scope="session")
def ishigami_study(ishigami):
    return cq.propagate(*ishigami)


@pytest.fixture(scope="session")
def ishigami_truth():
    first, second, both = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 8 * 0.01 * np.pi**8 / 225
    variance = first + second + both
    return {
        "mean": 3.5,
        "std": np.sqrt(variance),
        "first_order": np.array([first, second, 0]) / variance,
        "total_order": np.array([first + both, second, both]) / variance,
        "shapley": np.array([first + both / 2, second, both / 2]) / variance,
    }


@pytest.fixture
def unit_square():
    return {"a": (0, 1), "b": (0, 1)}
