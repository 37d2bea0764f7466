"""How much of a server's rate limit a run uses, with no flag set. The servers are scripted, and it mostly sleeps.

python benchmarks/rate_limit.py [SECONDS_FOR_A_REPLY]
"""

import contextlib
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

import kit
from scripted import FixedWindow, ScriptedServer, TokenBucket, limited
from truegain._context import Context
from truegain._records import Split
from truegain._study.setup import build_task

ALLOWED, MINUTE, ITEMS = 50, 60, 200
LATENCY = float(sys.argv[1]) if sys.argv[1:] else 1.0
# Each limit, and how many requests it lets through before any time has passed.
LIMITS = {
    "token bucket of 50": (lambda: TokenBucket(ALLOWED, MINUTE, 50), 50),
    "token bucket of 5": (lambda: TokenBucket(ALLOWED, MINUTE, 5), 5),
    "token bucket of 1": (lambda: TokenBucket(ALLOWED, MINUTE, 1), 1),
    "fixed window": (lambda: FixedWindow(ALLOWED, MINUTE), 50),
}


def measure(task, name, header):
    make_limit, head_start = LIMITS[name]
    admitted = []

    def answer(prompt):
        admitted.append(time.monotonic())
        time.sleep(LATENCY)
        return kit.knowing(prompt)

    server = ScriptedServer(limited(answer, make_limit(), header))
    own = build_task(task | {"base_url": server.url}, Context())
    outcome = own.evaluate(own.info.baseline, Split())
    least = (ITEMS - head_start) * MINUTE / ALLOWED
    share = least / (admitted[-1] - admitted[0])
    refused = len(server.prompts) - len(admitted)
    return f"{name}, {header or 'no header'}: {share:.0%} of the rate, {refused} refusals, score {outcome.score:g}"


def main():
    files = {"data": kit.items("train.jsonl", 12), "val": kit.items("val.jsonl", ITEMS, 100), "holdout": 0}
    task = {"kind": "harness", "target": "label", "model": "scripted", **files}
    with ThreadPoolExecutor(2 * len(LIMITS)) as pool:
        runs = [pool.submit(measure, task, name, header) for name in LIMITS for header in ("Retry-After", None)]
        for run in runs:
            print(run.result(), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
