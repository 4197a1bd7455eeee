import subprocess

import pytest

from tests.support.processes import SLOWWAVE, clean_environment


@pytest.fixture
def cli(stack):
    """Runs the real command, which finds the server by its data folder."""

    def run(*arguments, input="", **environment):
        environment = clean_environment(**{"SLOWWAVE_DATA": str(stack.data)} | environment)
        command = [SLOWWAVE, *map(str, arguments)]
        done = subprocess.run(
            command, env=environment, input=input, capture_output=True, text=True, timeout=120
        )
        assert "Traceback" not in done.stderr
        return done

    return run
