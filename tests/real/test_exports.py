"""Exported models in a real PostgreSQL, and in a workbook that LibreOffice works out."""

import io
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from exports import assert_agrees, exported, finished

pytestmark = [pytest.mark.usefixtures("no_report"), pytest.mark.xdist_group("exports")]


@pytest.fixture(scope="module")
def psql():
    """A server of its own, on a socket in its own folder."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = {"user": "nobody"} if os.getuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, **user)

        def run(program, *words, given=None):
            done = subprocess.run(
                [programs / program, *words], cwd=folder, input=given, text=True, capture_output=True, **user
            )
            assert done.returncode == 0, done.stderr
            return done.stdout

        run("initdb", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync", "data")
        run("pg_ctl", "-D", "data", "-l", "log", "-o", f"-c listen_addresses= -k {folder}", "start")
        yield lambda script: run("psql", "-h", folder, "-q", "--csv", "-v", "ON_ERROR_STOP=1", "postgres", given=script)
        run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


@pytest.mark.parametrize("has_classes", [False, True])
def test_postgresql_and_libreoffice_agree_with_predict(has_classes, psql):
    rows, expected = finished(has_classes)
    kinds = ("timestamp", "numeric", "text", "text", "real", "boolean")
    columns = ", ".join(f'''"{name.replace('"', '""')}" {kind}''' for name, kind in zip(rows, kinds, strict=True))
    loading = (
        f"CREATE TEMP TABLE data ({columns});\nCOPY data FROM STDIN CSV HEADER;\n{Path('new.csv').read_text()}\\.\n"
    )
    assert_agrees(
        pd.read_csv(io.StringIO(psql(loading + Path(exported("sql", "--dialect", "postgres")).read_text()))), expected
    )

    book = openpyxl.load_workbook(Path(exported("excel")).rename("model.xlsx"))
    for row, cells in enumerate(rows.assign(day=pd.to_datetime(rows.day)).itertuples(index=False), 2):
        for column, value in enumerate(cells, 1):
            cell = book["rows"].cell(row, column)
            cell.value = None if pd.isna(value) else value
            cell.data_type = "s" if isinstance(value, str) else cell.data_type
    book.save("filled.xlsx")
    profile = f"-env:UserInstallation={Path('profile').resolve().as_uri()}"
    subprocess.run(
        ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "done", "filled.xlsx"], check=True
    )
    assert_agrees(pd.read_excel("done/filled.xlsx", engine="calamine")[: len(rows)], expected)
