"""`compare`, on plain files and on files that other tools wrote."""

import json
from pathlib import Path

import pytest

from kit import cli, cli_json, refusal, write

# By Inspect 0.3.298, lm-evaluation-harness 0.4.13 and promptfoo 0.121.20.
WRITTEN = Path(__file__).parent / "fixtures" / "results"


def results(name, scores, ids=None, **more):
    rows = [
        {"id": i, "score": s, **{k: v[n] for k, v in more.items()}}
        for n, (i, s) in enumerate(zip(ids or range(len(scores)), scores, strict=True))
    ]
    return write(name, "".join(json.dumps(row) + "\n" for row in rows))


def first(*words):
    return cli_json("compare", *words)["comparisons"][0]


def test_files_are_paired_by_id_whatever_their_order_and_format():
    reference = results("A.jsonl", [1] * 43 + [0] * 10 + [1] * 132 + [0] * 27)
    rows = [f"{n};{'TRUE' if 43 <= n < 185 else 'FALSE'}\n" for n in reversed(range(212))]
    found = first(reference, write("B.csv", "Exported results\n\nID;Correct\n" + "".join(rows)), "--out", "report")
    assert [found[key] for key in ("name", "n", "only_reference", "only_other")] == ["B", 212, 43, 10]
    assert (found["difference"], found["p"]) == pytest.approx((-33 / 212, 5.55e-6), rel=1e-3)
    assert "B scores lower" in Path("report/report.html").read_text(encoding="utf-8")
    assert "B scores lower" in cli("compare", reference, "B.csv").stdout


def test_a_missing_or_repeated_id_is_named():
    reference = results("a.jsonl", [1, 0, 1], ["x", "y", "z"])
    found = cli_json("compare", reference, results("b.jsonl", [1, 1], ["x", "y"]))
    assert found["comparisons"][0]["n"] == 2 and "'z'" in found["warnings"][0]
    assert "repeated: 'x'" in refusal("compare", reference, results("c.jsonl", [1, 1, 0], ["x", "x", "y"]))


def test_seeds_are_not_new_items():
    def repeated(name, scores):
        return results(name, scores * 3, [*range(20)] * 3, seed=[1] * 20 + [2] * 20 + [3] * 20)

    found = first(repeated("a.jsonl", [0] * 4 + [1] * 16), repeated("b.jsonl", [1] * 20))
    assert found["n"] == 20 and found["p"] == pytest.approx(0.125) and found["mantel_haenszel"]["p"] < 0.001
    assert len(found["seeds"]) == 3


def test_scores_that_are_not_0_or_1():
    found = first(results("a.jsonl", [0.1, 0.5, 0.3, 0.9]), results("b.jsonl", [0.2, 0.7, 0.3, 1.0]))
    assert (found["method"], found["difference"]) == ("paired t", pytest.approx(0.1))


@pytest.mark.parametrize("files", [("inspect-1.eval", "inspect-3.eval"), ("inspect-1.json", "inspect-3.eval")])
def test_inspect_logs(files):
    found = first(*(WRITTEN / name for name in files))
    assert (found["n"], found["only_reference"], found["only_other"]) == (4, 0, 2)


def test_lm_evaluation_harness_samples():
    paths = [WRITTEN / f"lm-eval-{seed}.jsonl" for seed in (1, 2)]
    means = [sum(json.loads(line)["acc"] for line in path.read_text().splitlines()) / 6 for path in paths]
    found = first(*paths)
    assert (found["n"], found["reference_score"], found["score"]) == (6, *means)


def test_a_promptfoo_file_with_two_prompts():
    found = first(WRITTEN / "promptfoo.json")
    assert (found["n"], found["only_reference"], found["only_other"]) == (3, 2, 0)


def test_percentages_are_not_compared_with_shares():
    files = write("a.csv", "id,score\n1,80%\n2,70%\n"), write("b.csv", "id,score\n1,0.9\n2,0.8\n")
    assert "a percentage or a share" in refusal("compare", *files)


def test_a_report_replaces_only_an_earlier_comparison():
    files = results("a.jsonl", [1, 0, 1]), results("b.jsonl", [0, 1, 1])
    assert first(*files, "--out", "twice") == first(*files, "--out", "twice")
    write("report.html", "mine")
    assert "overwritten" in refusal("compare", *files, "--out", ".") and Path("report.html").read_text() == "mine"
