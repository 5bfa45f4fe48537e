import pytest
from aucwatch.pipeline.metrics.engine.limits import EngineLimits

from tests.pipeline.metrics.logs import CRAMPED


@pytest.fixture(params=[EngineLimits(), CRAMPED], ids=["roomy", "cramped"])
def limits(request):
    return request.param
