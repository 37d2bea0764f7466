"""Each system against the first, as the JSON that `truegain compare` prints."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from truegain._compare.files import read_systems
from truegain._compare.pairing import Pair, Pairing, pair
from truegain._errors import BadInput
from truegain._stats import Effect, bootstrap, discordant, holm, mantel_haenszel, paired, verdict


def compare(files: Sequence[Path | str], metric: str | None = None) -> dict[str, Any]:
    if isinstance(files, str | Path):
        files = [files]
    systems, warnings = read_systems([Path(file) for file in files], metric)
    if len(systems) < 2:
        raise BadInput("Give at least two result files, or one promptfoo file with several prompts or providers.")
    reference, *others = systems
    pairings = [pair(reference, other) for other in others]
    effects = [paired(*_columns(pairing.items)) for pairing in pairings]
    adjusted = holm(effect.p for effect in effects)
    return {
        "reference": reference.name,
        "metric": reference.metric,
        "comparisons": [
            {"name": other.name, **_comparison(pairing, effect, p_holm)}
            for other, pairing, effect, p_holm in zip(others, pairings, effects, adjusted, strict=True)
        ],
        "warnings": list(dict.fromkeys(warnings + [text for each in pairings for text in each.warnings])),
    }


def _comparison(pairing: Pairing, effect: Effect, p_holm: float) -> dict[str, Any]:
    resampled = bootstrap(*_columns(pairing.items))
    seeds = [{"seed": seed, **_summary(pairs, paired(*_columns(pairs)))} for seed, pairs in pairing.by_seed.items()]
    return _summary(pairing.items, effect) | {
        "p_holm": p_holm,
        "verdict": verdict(effect, p_holm),
        "method": effect.method,
        "units": effect.n,
        "bootstrap": resampled and list(resampled),
        "seeds": seeds,
        "mantel_haenszel": _pooled([each for pairs in pairing.by_seed.values() for each in pairs]),
        "left_out": pairing.left_out,
    }


def _summary(pairs: list[Pair], effect: Effect) -> dict[str, Any]:
    return {
        "n": len(pairs),
        "reference_score": fmean(each.reference for each in pairs),
        "score": fmean(each.other for each in pairs),
        "only_reference": sum(each.reference > each.other for each in pairs),
        "only_other": sum(each.other > each.reference for each in pairs),
        "difference": effect.estimate,
        "interval": effect.interval and list(effect.interval),
        "p": effect.p,
    }


def _pooled(pairs: list[Pair]) -> dict[str, Any] | None:
    counts = discordant(*_columns(pairs)[:2]) if pairs else None
    return counts and {"only_reference": counts[0], "only_other": counts[1], "p": mantel_haenszel([counts])}


def _columns(pairs: list[Pair]) -> tuple[list[float], list[float], list[str]]:
    return [each.reference for each in pairs], [each.other for each in pairs], [each.unit for each in pairs]
