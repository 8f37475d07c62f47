import pytest

from tests.operator.on_call import OnCall


@pytest.fixture
def on_call(team):
    return OnCall(team)
