"""Times a candidate's `close_pairs` on seeded values. A wrong count fails the trial."""

import bisect
import json
import random
import runpy
import sys
import time

GAP = 50.0

path, seed = sys.argv[1:]
draws = random.Random(seed)
values = [float(draws.randrange(100_000)) for _ in range(1_500)]
ordered = sorted(values)
expected = sum(bisect.bisect_right(ordered, value + GAP) - index - 1 for index, value in enumerate(ordered))

close_pairs = runpy.run_path(path)["close_pairs"]
started = time.perf_counter()
count = close_pairs(values, GAP)
seconds = time.perf_counter() - started
if count != expected:
    sys.exit(f"The count is {count}, and should be {expected}.")
print(json.dumps({"score": seconds, "feedback": f"{len(values)} values took {seconds:.4f} s"}))
