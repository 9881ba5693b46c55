import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from ir_lm.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public test collections, which are not part of the project."""
    if "IR_LM_DATA" not in os.environ:
        pytest.skip("IR_LM_DATA does not name a folder of test collections")
    return Path(os.environ["IR_LM_DATA"])


@pytest.fixture(scope="session")
def symbolic_links(tmp_path_factory):
    """Skips the test where links cannot be made."""
    link = tmp_path_factory.mktemp("links") / "link"
    with suppress(OSError):
        link.symlink_to("anything")
    if not link.is_symlink():
        pytest.skip("Windows makes symbolic links only with a privilege, and Wine makes none")


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs `ir-lm` in this process."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run
