"""One HTML page that opens offline. It has no script, and all its text is escaped."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from truegain._errors import BadInput
from truegain._report import details, study_figures
from truegain._report.drawing import Figure
from truegain._report.figures import figures
from truegain._study import audit, words
from truegain._study.frozen import write_whole
from truegain._study.history import History
from truegain._text import clipped, harmless
from truegain._version import __version__

COMPARISON_MARK = "<!-- truegain compare -->\n"  # ends the one kind of page that `compare` may replace


def write_report(history: History, found: Mapping[str, Any]) -> Path:
    single = history.searches[0] if history.plan.single else None
    page = (
        _environment()
        .get_template("search.html" if single else "study.html")
        .render(
            title=found["name"],
            result=found,
            question=question(history),
            plan=history.plan,
            frozen=history.frozen,
            head=history.ledger.head,
            faults=audit.audit(history.ledger),
            checks=audit.CHECKS,
            figures=figures(history, found),
            searches=list(details.searches(history)),
            refitted=single and history.refitted_model(single),
            changed=single and details.changed_items(history, single),
        )
    )
    write_whole(path := history.ledger.folder / "report.html", page)
    return path


def write_comparison(found: Mapping[str, Any], folder: Path) -> None:
    path = folder / "report.html"
    if path.exists() and not path.read_bytes().endswith(COMPARISON_MARK.encode()):
        raise BadInput(f"{path} is no earlier comparison, and would be overwritten. Name another folder.")
    rows = [each | {"estimate": each["difference"]} for each in found["comparisons"]]
    forest = study_figures.forest(rows, f"difference in {found['metric']}")
    page = _environment().get_template("comparison.html").render(title="comparison", result=found, figures=[forest])
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(path, page + COMPARISON_MARK)


def question(history: History) -> str:
    plan, search = history.plan, history.searches[0]
    if plan.single:
        target = plan.tasks[search.task].get("target")
        what = f"predict {target} in {search.task}" if target else "score"
        return f"Does the search's winner {what} better than the starting candidate?"
    if not plan.hypothesis:
        return f"How do {', '.join(plan.arms)} compare?"
    claims = [
        f"{' + '.join(c.better)} better than {' + '.join(c.than)}{f' on {c.metric}' if c.metric else ''}"
        for c in plan.hypothesis
    ]
    return f"Is {', and '.join(claims)}?" if len(claims) <= 2 else f"Do the {len(claims)} registered hypotheses hold?"


def _inline(figure: Figure) -> Markup:
    """Matplotlib has escaped the text. Its numbered ids and its style sheet would clash in one page."""
    svg = figure.saved("svg").decode()
    svg = re.sub(
        r'<g id="\w+"|<defs>\s*<style.*?</defs>',
        lambda m: "<g" * m[0].startswith("<g"),
        svg[svg.index("<svg") :],
        flags=re.DOTALL,
    )
    return Markup(svg)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: harmless(value) if type(value) is str else value,
    )
    environment.filters |= {
        "number": words.number,
        "span": words.span,
        "p": words.p_value,
        "svg": _inline,
        "clipped": clipped,
    }
    environment.globals |= {
        "version": __version__,
        "on_cost": words.on_cost,
        "on_reference": words.on_reference,
    }
    return environment
