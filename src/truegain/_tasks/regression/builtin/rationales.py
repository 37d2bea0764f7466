"""Phrases that the rationales of both built-in proposers use."""

from truegain._core.records import Brief


def standing(brief: Brief) -> str:
    """The cue of last resort."""
    score = brief.history[brief.parent].score
    if score is None:
        return "nothing in the brief points anywhere"
    return f"trial {brief.parent} has {brief.metric.name} {score:.6g}, and nothing points at a cause"


def expected_fall(brief: Brief, share: float) -> str:
    score = brief.history[brief.parent].score
    amount = f"{share:.1%}" if score is None else f"{score * share:.2g}"
    return f"{brief.metric.name} falls by about {amount}"
