"""Scores a spam filter's threshold on made-up mail. Its mistake: it is told the split, and does not use it."""

import json
import random
import sys
from pathlib import Path

threshold, split = float(Path(sys.argv[1]).read_text()), sys.argv[2]
draws = random.Random("mail")  # should be random.Random(split)
for number in range(200):
    is_spam = draws.random() < 0.5
    suspicion = draws.gauss(0.7 if is_spam else 0.3, 0.2)
    print(json.dumps({"id": number, "score": (suspicion > threshold) == is_spam}))
