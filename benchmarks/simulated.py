"""A made-up world for comparing searches: planted rules, decoys and noise. Nothing in it is an LLM.

The model knows some topics, and learns another from a line of its prompt. The proposer is shown failures, picks one,
and writes a line for it: the true rule, or a decoy that goes by a word which that item happens to have.
"""

import json
import random
import re
from dataclasses import dataclass
from functools import cached_property

START = "Answer each ticket."
RULE = re.compile(r"^- If it (?:is about|mentions) (\w+), answer (.+)\.$", re.MULTILINE)
TICKET = re.compile(r"Ticket \d+: (topic\d+), (word\d+)")
LABELS = ("billing", "delivery", "returns", "account", "repairs", "sales", "privacy", "stock")


@dataclass(frozen=True)
class Kind:
    scoring: str
    topics: int  # of which half need a rule
    words: int  # the fewer, the more items a decoy spoils
    slips: float  # the share of answers that go wrong by chance, afresh with each prompt
    insight: float  # the chance that the proposer finds the true rule


KINDS = {
    "labels": Kind("label", topics=24, words=12, slips=0.05, insight=0.5),
    "numbers": Kind("number", topics=10, words=40, slips=0.15, insight=0.35),
    "fields": Kind("fields", topics=40, words=400, slips=0.02, insight=0.6),
}


@dataclass(frozen=True)
class World:
    kind: Kind
    seed: int

    def items(self, count, salt=""):
        draws, topics = random.Random(f"{self.seed} {salt}"), range(self.kind.topics)
        drawn = draws.choices(topics, [1 / (3 + topic) for topic in topics], k=count)
        texts = [f"Ticket {n}: topic{topic}, word{draws.randrange(self.kind.words)}" for n, topic in enumerate(drawn)]
        return [{"input": text, "answer": self._truths[TICKET.match(text)[1]]} for text in texts]

    def answer(self, prompt, ticket):
        luck = random.Random(f"{self.seed} {prompt.strip()} {ticket}")
        return self._drawn(luck) if luck.random() < self.kind.slips else self._meant(dict(RULE.findall(prompt)), ticket)

    def score(self, reply, truth):
        if self.kind.scoring != "fields":
            return float(reply == truth)
        return sum(value == json.loads(truth)[name] for name, value in json.loads(reply).items()) / 2

    def true_score(self, prompt):
        """On 2,000 fresh items, with the slips taken at their expectation but for a constant."""
        rules = dict(RULE.findall(prompt))
        scores = [self.score(self._meant(rules, item["input"]), item["answer"]) for item in self._fresh]
        return (1 - self.kind.slips) * sum(scores) / len(scores)

    def true_gain(self, prompt):
        return self.true_score(prompt) - self.true_score(START)

    def proposal(self, prompt, failed, draws):
        """The prompt with a line for one of these tickets."""
        if not failed:
            return prompt
        topic, word = draws.choice(failed)
        sees_rule = topic not in dict(RULE.findall(prompt)) and draws.random() < self.kind.insight
        cue = f"is about {topic}" if sees_rule else f"mentions {word}"
        return f"{prompt.strip()}\n- If it {cue}, answer {self._truths[topic]}."

    def _meant(self, rules, ticket):
        topic, word = TICKET.match(ticket).groups()
        return rules.get(word) or rules.get(topic) or self._beliefs[topic]

    def _drawn(self, draws):
        if self.kind.scoring == "fields":
            return json.dumps({"team": draws.choice(LABELS), "days": draws.randrange(1, 30)})
        return draws.choice(LABELS) if self.kind.scoring == "label" else str(draws.randrange(100, 999))

    @cached_property
    def _truths(self):
        draws = random.Random(f"{self.seed} truths")
        return {f"topic{n}": self._drawn(draws) for n in range(self.kind.topics)}

    @cached_property
    def _beliefs(self):
        draws = random.Random(f"{self.seed} beliefs")
        unknown = draws.sample(list(self._truths), self.kind.topics // 2)
        return self._truths | {topic: self._drawn(draws) for topic in unknown}

    @cached_property
    def _fresh(self):
        return self.items(2_000, "fresh")
