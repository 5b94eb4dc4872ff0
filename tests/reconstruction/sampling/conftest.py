import pytest


@pytest.fixture(scope="module", autouse=True)
def quick_compilation():
    """These problems are so small that optimising their code takes longer than running it."""
    jax = pytest.importorskip("jax")
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
