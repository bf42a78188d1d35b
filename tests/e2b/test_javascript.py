import os
import subprocess
from pathlib import Path

from sdk import INSTALLED


def test_the_javascript_sdks():
    done = subprocess.run(
        [INSTALLED.parent / "node/bin/node", Path(__file__).with_name("javascript.mjs")],
        env=os.environ | {"E2B_INSTALLED": str(INSTALLED)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    assert "# fail 0" in done.stdout
    assert "# pass 0" not in done.stdout
