"""truegain as a user installs it, outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

from kit import ROOT

UV = str(Path(sys.executable).with_name("uv"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_searches_a_real_table(source, data_folder):
    subprocess.run([UV, "venv", "-q", "--python", sys.executable, "env"], check=True)
    if source == "wheel":
        subprocess.run([UV, "build", "-q", "--wheel", "--out-dir", "dist", ROOT], check=True)
    package = next(Path("dist").glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    subprocess.run(
        [UV, "pip", "install", "-q", "--compile-bytecode", "--python", "env/bin/python", package], check=True
    )
    command = ["env/bin/truegain", "search", data_folder / "tabular/insurance.csv", "--target", "charges"]
    printed = subprocess.check_output([*command, "--out", "run"], text=True)
    assert "\ny = " in printed and "\nConfirmed: " in printed and Path("run/report.html").exists()
    for kind in ("prompt", "harness", "analyst"):
        subprocess.run(["env/bin/truegain", "init", kind, kind], check=True)
        subprocess.run(["env/bin/truegain", "register", f"{kind}/study.toml", "--out", f"{kind}/run"], check=True)
