from contextlib import closing

import pytest

from tests.faults.rig import Rig


@pytest.fixture
def door(tmp_path, broker, client):
    with closing(Rig(tmp_path, broker, client)) as rig:
        yield rig
