"""Kills, a full disk and a server that goes away."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from kit import harness_flags, knowing, write
from survival import finished, proposing, search, survives_a_kill


@pytest.fixture
def server(serve):
    return serve(proposing)


def test_kills_at_random_moments(server):
    whole = finished(search(server, "whole"))
    for seed in range(1, 1 + int(os.environ.get("TRUEGAIN_TEST_KILLS", "2"))):
        survives_a_kill(server, whole, seed)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.95])
def test_a_full_disk_loses_nothing(share, server):
    """On a file system of its own, with room for a share of the run, which is then enlarged."""
    whole = finished(search(server, "whole"))
    kilobytes = int(share * sum(path.stat().st_size for path in Path("whole").rglob("*") if path.is_file()) / 1024)
    script = f"""
        mkdir disk && mount -t tmpfs -o size={kilobytes}k tmpfs disk
        "$@" 2> complaint; echo $? > code
        mount -o remount,size=50m disk && "$@"
    """
    private = ("unshare", "--mount", *["--map-root-user"] * bool(os.getuid()), "sh", write("full.sh", script))
    resumed = subprocess.check_output(
        [*private, sys.executable, "-m", "truegain", *map(str, search(server, "disk/run"))]
    )
    with open("complaint") as complaint, open("code") as code:
        said = complaint.read()
        assert code.read() == "1\n" and "Traceback" not in said and "Is the disk full?" in said, said
    assert json.loads(resumed) == whole


def test_a_model_server_that_goes_away_for_a_minute_loses_nothing(serve):
    def leaving(prompt):
        if len(server.prompts) == 5:
            server.stop()
            threading.Timer(60, serve, (knowing, server.server_port)).start()
        return knowing(prompt)

    server = serve(leaving)
    found = finished(("score", *harness_flags(server, val=40), "--set", "concurrency=2", "--json"))
    assert found["score"] == 1 and len(server.prompts) < 40
