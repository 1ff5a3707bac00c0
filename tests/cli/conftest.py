import shlex
import warnings

import pytest
from click.testing import CliRunner

import pytmva
from pytmva.cli import main


@pytest.fixture
def run():
    """A function that runs a command line, checks its exit status, and returns what it printed."""

    def run(line, status=0):
        with warnings.catch_warnings(action="always", category=pytmva.PytmvaWarning):
            result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    yield run
    pytmva.gConfig().SetSilent(False)
