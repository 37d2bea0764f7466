"""Each system against the first: the differences in the files, and the verdict on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from truegain._compare.asked import Asked
from truegain._compare.checks import Case, checks_of
from truegain._compare.files import Sources, read_systems
from truegain._compare.pairing import Pairing
from truegain._compare.people import labels_of, read_people
from truegain._compare.questions import answers_of, changes_of
from truegain._core.items import Items
from truegain._core.results import Gain, Interval, Verdict, as_json
from truegain._metrics import Mean
from truegain._options import Json
from truegain._stats import ALPHA, Effect, bootstrap, conclusion, discordant, holm, mantel_haenszel, paired, verdict
from truegain._verdict.checks import failures, objections
from truegain._verdict.contrast import as_gain
from truegain._verdict.gate import on_verdict
from truegain._verdict.labels import Agreement, Labels

_FROM_VERDICT = (
    "conclusion",
    "checks",
    "sentence",
    "gain",
    "margin",
    "measures",
    "guards",
    "slices",
    "changes",
    "notes",
)
_WERE_WARNINGS = ("same_items", "same_metric")  # a script may still look for them there


@dataclass(frozen=True, kw_only=True)
class Difference:
    """The other system's scores minus the reference's, whichever direction is better."""

    n: int
    reference_score: float
    score: float
    only_reference: int  # the items on which only that side is higher
    only_other: int
    difference: float
    interval: Interval | None
    p: float


@dataclass(frozen=True, kw_only=True)
class SeedDifference(Difference):
    seed: str


@dataclass(frozen=True)
class Pooled:
    only_reference: int
    only_other: int
    p: float


@dataclass(frozen=True)
class Labelled:
    n: int
    judge_gain: Gain
    agreement: list[Agreement]


@dataclass(frozen=True, kw_only=True)
class Comparison(Difference):
    name: str
    p_holm: float
    verdict: str
    method: str
    units: int
    bootstrap: Interval | None
    seeds: list[SeedDifference]
    mantel_haenszel: Pooled | None
    left_out: list[str]
    labels: Labelled | None


@dataclass(frozen=True, kw_only=True)
class Compared:
    reference: str
    metric: str
    minimise: bool
    comparisons: list[Comparison]
    verdicts: list[Verdict]  # one for each comparison
    warnings: list[str]

    def as_json(self) -> Json:
        shown: Json = as_json(self)
        for comparison, own in zip(shown["comparisons"], shown.pop("verdicts"), strict=True):
            comparison |= {name: own[name] for name in _FROM_VERDICT}
        objected = [check for each in self.verdicts for check in objections(each.checks)]
        shown["warnings"] += dict.fromkeys(check.message for check in objected if check.name in _WERE_WARNINGS)
        return shown


def compare(
    files: Sources,
    metric: str | None = None,
    *,
    minimise: bool = False,
    margin: float | None = None,
    guard: str | Sequence[str] = (),
    by: str | Sequence[str] = (),
    old: str | None = None,
    new: str | Sequence[str] = (),
    truth: str | None = None,
    prediction: str | None = None,
    labels: Path | str | pd.DataFrame | None = None,
) -> Json:
    """What `truegain compare --json` prints. `files` are paths or DataFrames, in a list or in a dict by name."""
    options = {"metric": metric, "minimise": minimise, "margin": margin, "guard": guard, "by": by, "labels": labels}
    columns = {"old": old, "new": new, "truth": truth, "prediction": prediction}
    return compared(files, Asked.parse(options | columns, "compare")).as_json()


def compared(sources: Sources, asked: Asked) -> Compared:
    systems, warnings = read_systems(sources, asked)
    reference, metric = systems[0], Mean(systems[0].metric, asked.minimise)
    people = None if asked.labels is None else read_people(asked.labels, systems)
    contests = [_Contest(Pairing(reference, other), metric, asked, people) for other in systems[1:]]
    found = [contest.judge([each for each in contests if each is not contest]) for contest in contests]
    return Compared(
        reference=reference.name,
        metric=reference.metric,
        minimise=asked.minimise,
        comparisons=[comparison for comparison, _ in found],
        verdicts=[own for _, own in found],
        warnings=list(dict.fromkeys(warnings + [text for each in contests for text in each.pairing.warnings()])),
    )


class _Contest:
    """One system against the reference."""

    def __init__(self, pairing: Pairing, metric: Mean, asked: Asked, people: pd.DataFrame | None) -> None:
        self.pairing, self.metric, self.asked = pairing, metric, asked
        self.own = self._test(*pairing.items)  # the gain by the files' scores
        self.labels = None
        if people is not None:
            self.labels = Labels(*pairing.items, labels_of(pairing, people), asked.minimise, asked.margin)
        self.deciding = self.labels.effect if self.labels else self.own

    def judge(self, rivals: list["_Contest"]) -> tuple[Comparison, Verdict]:
        """The rivals share Holm's correction with this one."""
        own, deciding = _among(self.own, [each.own for each in rivals]), [each.deciding for each in rivals]
        effect = _among(self.deciding, deciding)
        case = Case(
            self.pairing, self.metric, self.asked.margin, effect, lambda *sides: _among(self._retest(*sides), deciding)
        )
        found, labelled = self._verdict(case, own, len(rivals)), None
        if self.labels:
            correction = self.labels.correct(found, is_drawn=False, p_holm=effect.p)
            found, labelled = (
                correction.verdict,
                Labelled(correction.labelled, correction.judge_gain, correction.agreement),
            )
        released = "not supported" if found.conclusion == "invalid" else verdict(effect, effect.p)
        return self._comparison(own.p, released, labelled), found

    def _test(self, old: Items, new: Items) -> Effect:
        return self.metric.test(old, new, ALPHA, for_margin=self.asked.margin is not None)

    def _retest(self, old: Items, new: Items) -> Effect:
        """Nobody can label what is missing, so there people are taken to agree with the judge."""
        if not self.labels:
            return self._test(old, new)
        return self.labels.extended(old, new)

    def _verdict(self, case: Case, effect: Effect, rivals: int) -> Verdict:
        old, new = self.pairing.items
        checks = checks_of(case)
        found = Verdict(
            old=self.pairing.old.system.name,
            new=self.pairing.new.system.name,
            metric=self.metric.name,
            minimise=self.metric.minimise,
            before=self.metric.score(old),
            after=self.metric.score(new),
            gain=as_gain(effect),
            level=ALPHA,
            conclusion="invalid" if failures(checks) else conclusion(effect, self.asked.margin),
            checks=checks,
            answers=answers_of(self.pairing, self.metric, self.asked),
            changes=changes_of(self.pairing, self.metric),
            notes=[f"The p-value decides, after Holm's correction for {rivals + 1} comparisons."] if rivals else [],
        )
        return replace(found, sentence=on_verdict(found))

    def _comparison(self, p_holm: float, released: str, labelled: Labelled | None) -> Comparison:
        old, new = self.pairing.items
        columns = old["score"], new["score"], old["unit"]
        effect, seeds = paired(*columns), dict(self.pairing.by_seed())
        return Comparison(
            **vars(_difference(*columns)),
            name=self.pairing.new.system.name,
            p_holm=p_holm,
            verdict=released,
            method=effect.method,
            units=effect.n,
            bootstrap=bootstrap(*columns),
            seeds=[
                SeedDifference(seed=seed, **vars(_difference(pairs["score_old"], pairs["score_new"], pairs["unit"])))
                for seed, pairs in seeds.items()
            ],
            mantel_haenszel=_pooled(pd.concat(seeds.values())) if seeds else None,
            left_out=self.pairing.ids[~self.pairing.is_paired].tolist(),
            labels=labelled,
        )


def _among(effect: Effect, others: list[Effect]) -> Effect:
    return replace(effect, p=holm(each.p for each in (effect, *others))[0])


def _difference(old: pd.Series, new: pd.Series, units: pd.Series) -> Difference:
    effect = paired(old, new, units)
    return Difference(
        n=len(old),
        reference_score=float(old.mean()),
        score=float(new.mean()),
        only_reference=int((old > new).sum()),
        only_other=int((new > old).sum()),
        difference=effect.estimate,
        interval=effect.interval,
        p=effect.p,
    )


def _pooled(pairs: pd.DataFrame) -> Pooled | None:
    counts = discordant(pairs["score_old"], pairs["score_new"])
    return Pooled(*counts, mantel_haenszel([counts])) if counts else None
