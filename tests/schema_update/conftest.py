import pytest
from synthetic_jaxlib import Project


@pytest.fixture
def project(tmp_path, capsys):
    return Project(tmp_path, capsys)
