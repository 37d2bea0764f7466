"""How much of a scripted server's rate limit the model client uses, with no option set. It mostly sleeps.

python benchmarks/rate_limit.py [SECONDS_FOR_A_REPLY]
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

from calls import ask_all, client, numbered
from scripted import FixedWindow, ScriptedServer, TokenBucket, limited

ALLOWED, MINUTE, CALLS = 50, 60, 200
LATENCY = float(sys.argv[1]) if sys.argv[1:] else 1.0
# Each limit, and how many requests it lets through before any time has passed.
LIMITS = {
    "token bucket of 50": (lambda: TokenBucket(ALLOWED, MINUTE, 50), 50),
    "token bucket of 5": (lambda: TokenBucket(ALLOWED, MINUTE, 5), 5),
    "token bucket of 1": (lambda: TokenBucket(ALLOWED, MINUTE, 1), 1),
    "fixed window": (lambda: FixedWindow(ALLOWED, MINUTE), 50),
}


def measure(name, header):
    make_limit, head_start = LIMITS[name]
    admitted = []

    def answer(prompt):
        admitted.append(time.monotonic())
        time.sleep(LATENCY)
        return "yes"

    server = ScriptedServer(limited(answer, make_limit(), header))
    ask_all(client(server), numbered(CALLS))
    least_seconds = (CALLS - head_start) * MINUTE / ALLOWED
    share = least_seconds / (admitted[-1] - admitted[0])
    refused = len(server.prompts) - len(admitted)
    return f"{name}, {header or 'no header'}: {share:.0%} of the rate, and {refused} requests turned away"


if __name__ == "__main__":
    with ThreadPoolExecutor(2 * len(LIMITS)) as pool:
        runs = [pool.submit(measure, name, header) for name in LIMITS for header in ("Retry-After", None)]
        for run in runs:
            print(run.result(), flush=True)
