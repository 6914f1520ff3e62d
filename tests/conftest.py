import numpy as np
import pytest

from idmfast._kernels.runtime import vector


@pytest.fixture
def rng():
    return np.random.default_rng(20)


@pytest.fixture(params=vector.variants())
def variant(request):
    """Runs a test once for each build of the vector loops that this processor supports."""
    vector.use_variant(request.param)
    yield request.param
    vector.use_variant(vector.variants()[-1])
