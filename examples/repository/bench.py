"""Times the whole job on a made-up text."""

import random
import time

from tally import commonest, words_in

draws = random.Random(0)
text = " ".join(f"Word{draws.randrange(500)}," for _ in range(6_000))

started = time.perf_counter()
commonest(words_in(text), 10)
print(f"METRIC seconds={time.perf_counter() - started:.6f}")
