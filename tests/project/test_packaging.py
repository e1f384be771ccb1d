import os
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from tests.support import ROOT, pixels


@pytest.mark.slow
def test_wheel_runs_outside_the_checkout():
    def run(*command, **env):
        return subprocess.check_output(command, text=True, env={**os.environ, **env})

    run(sys.executable, "-m", "build", "--outdir", "dist", ROOT)
    (wheel,) = Path("dist").glob("*.whl")
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"sandbox"}
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    python = str(Path("env/bin/python").absolute())
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel
    )
    # Lends the dependencies. On PYTHONPATH, the checkout's .pth file is not followed.
    lent = {"PYTHONPATH": sysconfig.get_path("purelib")}
    assert "/env/lib/" in run(python, "-c", "import sandbox; print(sandbox.__file__)", **lent)
    small = "--headless", "--size", "64x48", "--duration", "0.2"
    run("env/bin/sandbox", "bench", "spinning_cube", "raymarch", "-o", "out", *small, **lent)
    assert pixels("out/spinning_cube.png").max() > 150 and Path("out/report.html").is_file()
