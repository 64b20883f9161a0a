import pytest
from workflows import Project


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    """An undisturbed run. Tests only read it."""
    project = Project(tmp_path_factory.mktemp("reference") / "a folder")
    project.run()
    return project


@pytest.fixture
def built(reference, tmp_path):
    return reference.copy(tmp_path / "a folder")


@pytest.fixture
def fresh(tmp_path):
    return Project(tmp_path / "a folder")
