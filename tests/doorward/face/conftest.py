import pytest

from doorward.face.experts import FaceExperts
from doorward.formats.pack import Pack


@pytest.fixture(scope="session")
def experts(networks):
    return FaceExperts(Pack.shipped("default").parts["face"], networks)
