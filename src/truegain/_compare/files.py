"""From result files to named systems, all scored by one metric."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from truegain._compare.inspect_logs import inspect_rows, read_eval
from truegain._compare.lm_eval import lm_eval_rows
from truegain._compare.plain import plain_rows
from truegain._compare.promptfoo import promptfoo_systems
from truegain._compare.results import Row, System, listed, system_of
from truegain._errors import BadInput
from truegain._options import suggest
from truegain._tables import Units, read_table


def read_systems(paths: Sequence[Path], metric: str | None) -> tuple[list[System], list[str]]:
    """The systems in the order given, and warnings about the choice of metric."""
    systems: list[System] = []
    warnings, units = [], Units()
    for path, stem in zip(paths, _stems(paths), strict=True):
        with _naming(path):
            found = _read(path, metric, units)
            offered = _metrics([row for _, rows in found for row in rows])
            chosen = _named(metric, offered) if metric else _default(offered, systems)
            if not (metric or systems) and len(offered) > 1:
                warnings.append(f"Comparing {chosen!r}. --metric chooses among {listed(offered)}.")
            for label, rows in found:
                name = f"{stem}: {label}" if label and len(paths) > 1 else label or stem
                with _naming(label):
                    systems.append(system_of(name, chosen, rows))
    _number_namesakes(systems)
    if len(used := {system.metric for system in systems}) > 1:
        warnings.append(f"The files have different metrics: {listed(used)}. Check that they measure the same.")
    return systems, warnings


def _read(path: Path, metric: str | None, units: Units) -> list[tuple[str, list[Row]]]:
    """Each system in a file, with a label where there are several."""
    written = None if path.suffix.lower() == ".eval" else read_table(path, text=True)
    try:
        found = [("", read_eval(path))] if written is None else _from_tool(written)
    except (KeyError, TypeError, AttributeError) as error:
        raise BadInput(f"it looks like a tool's result file, but is not laid out like one ({error!r}).") from None
    return found or [("", plain_rows(path, written, metric, units))]


def _from_tool(written: pd.DataFrame) -> list[tuple[str, list[Row]]] | None:
    """Tell the tool by its keys. A file that is one JSON object comes as one row, or as its only list."""
    keys, first = set(written), written.iloc[0]
    if keys >= {"eval", "plan"}:
        return [("", inspect_rows(first.get("samples") or []))]
    if keys >= {"id", "epoch", "target", "messages"}:
        return [("", inspect_rows(written.to_dict("records")))]
    if keys >= {"doc_id", "filtered_resps"}:
        return [("", lm_eval_rows(written.to_dict("records")))]
    if keys >= {"results", "configs"}:
        raise BadInput("it holds only totals. Run lm_eval with --log_samples, and give a samples_*.jsonl file.")
    if keys >= {"results", "config"} and "results" in first["results"]:
        return promptfoo_systems(first["results"]["results"])
    if keys >= {"promptIdx", "testIdx", "testCase"}:
        return promptfoo_systems(written.to_dict("records"))
    return None


def _metrics(rows: list[Row]) -> list[str]:
    """The metrics that give an item one value. BLEU, say, has lists that make sense only over all items."""
    names = dict.fromkeys(
        name for row in rows for name, value in row.metrics.items() if not isinstance(value, list | dict)
    )
    if not names:
        raise BadInput("no item has a score of its own.")
    return list(names)


def _named(metric: str, offered: list[str]) -> str:
    found = [name for name in offered if metric in (name, f"{name},none", *name.split(","))]
    if metric in offered or len(found) == 1:
        return metric if metric in offered else found[0]
    if found:
        raise BadInput(f"the metric {metric!r} could be any of {listed(found)}. Give one in full.")
    raise BadInput(f"it has no metric {metric!r} with one value for each item. {suggest(metric, offered)}")


def _default(offered: list[str], earlier: list[System]) -> str:
    return earlier[0].metric if earlier and earlier[0].metric in offered else offered[0]


def _stems(paths: Sequence[Path]) -> list[str]:
    """File names without their endings, and with their folders where that tells them apart."""
    folders = Counter(stem for stem, _ in {(path.stem, path.parent) for path in paths})
    return [Path(p.parent.name, p.stem).as_posix() if folders[p.stem] > 1 else p.stem for p in paths]


def _number_namesakes(systems: list[System]) -> None:
    seen: Counter[str] = Counter()
    for system in systems:
        seen[system.name] += 1
        if seen[system.name] > 1:
            system.name += f" ({seen[system.name]})"


@contextmanager
def _naming(source: Path | str) -> Iterator[None]:
    """Say where a fault lies. `read_table` has put the file's bare name first."""
    try:
        yield
    except BadInput as error:
        cause = str(error).removeprefix(f"{Path(source).name}: ")
        raise BadInput(f"{source}: {cause}" if source else cause) from None
