"""Scores a system prompt on calendar questions. Each split draws questions of its own."""

import calendar
import json
import os
import random
import sys
from pathlib import Path

import openai

TRY_LATER = 75  # tells truegain that this is an outage, and no fault of the prompt's

path, split, model, base_url = sys.argv[1:]
client = openai.OpenAI(base_url=base_url, api_key=os.environ.get("OPENAI_API_KEY", "none"))
prompt = Path(path).read_text(encoding="utf-8")
# Even numbers of days for the search and odd ones for the holdout, so that no question is in both.
for days in random.Random(split).sample(range(10 + (split == "holdout"), 1000, 2), 100):
    today = days // 10 % 7
    question = f"Today is {calendar.day_name[today]}. What day is it in {days} days?"
    right = calendar.day_name[(today + days) % 7]
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": question}]
    try:
        reply = client.chat.completions.create(model=model, messages=messages, temperature=0)
    except openai.OpenAIError as error:
        print(error, file=sys.stderr)
        sys.exit(TRY_LATER)
    last = (reply.choices[0].message.content or "").strip().rpartition("\n")[2]
    is_right = last.strip(" .*").casefold() == right.casefold()
    feedback = "" if is_right else f"{question} The last line was {last[:100]!r}, and should be {right}."
    print(json.dumps({"id": days, "score": int(is_right), "feedback": feedback}))
