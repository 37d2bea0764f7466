"""Times the whole job on a made-up text. It counts CPU time, which other programs disturb less than the clock."""

import random
import time

from tally import commonest, words_in

draws = random.Random(0)
text = " ".join(f"Word{draws.randrange(500)}," for _ in range(6_000))

started = time.process_time()
commonest(words_in(text), 10)
print(f"METRIC seconds={time.process_time() - started:.6f}")
