"""What the first release offered and stored keeps working. Anything may be added, and sentences may be reworded.

The recordings come from the release itself, so a failure here is never cured by recording again.
To read one: gzip -dc tests/fixtures/release-1/names.json.gz | python -m json.tool
"""

import gzip
import json
import re
import shutil

import pytest

import release
from kit import cli_json, copying
from release import RECORDED

# As an exported table spells one. Its last digit depends on the libraries' versions.
INTERVAL = re.compile(r"-?\d[\d.e+-]*; -?\d[\d.e+-]*")


@pytest.fixture(autouse=True)
def blank_figures(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", release.blank_figure)


def recorded(name):
    return json.loads(gzip.decompress((RECORDED / f"{name}.json.gz").read_bytes()))


def same_value(now, then):
    if all(isinstance(each, str) and INTERVAL.fullmatch(each) for each in (now, then)):
        return all(map(same_value, map(float, now.split("; ")), map(float, then.split("; "))))
    if isinstance(then, float):
        return now == pytest.approx(then, rel=1e-6, abs=1e-12, nan_ok=True)
    return now == then


def same_type(now, then):
    """Null may stand for any type, and JSON may write a whole float as an integer."""
    return now is None or then is None or now == then or (now, then) == ("int", "float")


def breaks(now, then, same=same_value, path=""):
    """A line for each thing that was removed or changed."""
    if isinstance(then, dict) and isinstance(now, dict):
        gone = [f"{path}/{key} is gone" for key in then if key not in now]
        return gone + [
            line for key in then if key in now for line in breaks(now[key], then[key], same, f"{path}/{key}")
        ]
    if isinstance(then, list) and isinstance(now, list):
        if len(now) != len(then):
            return [f"{path} had {len(then)} members and has {len(now)}"]
        return [line for n, old in enumerate(then) for line in breaks(now[n], old, same, f"{path}[{n}]")]
    return [] if same(now, then) else [f"{path} was {then!r} and is {now!r}"]


def new_demands(now, then, path=""):
    """The added parameters that an old call would lack."""
    if not isinstance(then, dict) or not isinstance(now, dict):
        return []
    added = [key for key in now if key not in then and isinstance(now[key], dict)]
    deeper = [line for key in then for line in new_demands(now.get(key), then[key], f"{path}/{key}")]
    return [f"{path}/{key}" for key in added if now[key].get("required") is True] + deeper


def assert_none(lines):
    assert not lines, "\n".join(lines[:40])


def test_the_comparison_allows_additions_and_nothing_else():
    then = {"a": [1.0], "b": {"c": "x"}}
    assert breaks({"a": [1.0], "b": {"c": "x", "d": 2}}, then) == []
    assert breaks({"a": [1.1], "b": {}}, then) == ["/a[0] was 1.0 and is 1.1", "/b/c is gone"]
    assert breaks({"a": "str", "b": None}, {"a": "int", "b": "int"}, same_type) == ["/a was 'int' and is 'str'"]
    assert breaks("0.1; 0.5", "0.10000000001; 0.5") == []
    assert breaks("0.1; 0.6", "0.1; 0.5") != []
    assert new_demands({"f": {"x": {"required": True}, "y": {"required": False}}}, {"f": {}}) == ["/f/x"]


@pytest.mark.parametrize(("name", "observe"), [("flags", release.flags), ("python", release.python_names)])
def test_old_calls_mean_what_they_meant(name, observe):
    now, then = observe(), recorded("names")[name]
    for command in then.values():
        if name == "flags" and "--input" in command:
            command["--input"]["repeatable"] = True  # one --input means what it meant
    if name == "flags":  # left out, they still mean 5 and best for every released task
        then["search"]["--budget"]["default"] = then["search"]["--parent"]["default"] = None
    if name == "python":
        then["search"]["call"]["budget"]["default"] = "None"
        then["search"]["call"]["target"]["required"] = False  # a call that gives it means what it meant
    assert_none(breaks(now, then))
    assert_none(new_demands(now, then))


@pytest.mark.parametrize("name", release.studies(""))
def test_every_study_key_is_still_taken(name, serve, monkeypatch):
    monkeypatch.setenv("MADE_UP_KEY", "made-up")
    study = release.studies(serve(copying).url)[name]
    assert release.register(study)["plan"]


def test_a_search_keeps_its_fields_workspace_and_export():
    assert_none(breaks(release.search_names(), recorded("names")["search"], same_type))


@pytest.mark.slow
def test_a_study_keeps_its_fields_and_export(serve):
    assert_none(breaks(release.study_names(serve(copying)), recorded("names")["study"], same_type))


def test_the_commands_without_a_run_keep_their_fields():
    assert_none(breaks(release.other_names(), recorded("names")["other"], same_type))


@pytest.mark.slow
def test_a_users_templates_keep_their_variables(serve):
    now = release.prompt_names(serve)
    assert None not in now.values(), "a template was never used"
    assert_none(breaks(now, recorded("names")["prompts"], same_type))


def test_the_format_1_fixtures_are_untouched():
    files = release.files_in(release.FIXTURES / "format-1")
    lines = [f"{release.sha256(path)}  {name}" for name, path in files.items()]
    assert lines == (RECORDED / "format-1.sha256").read_text().splitlines()


@pytest.mark.parametrize("name", release.FINISHED)
def test_a_finished_run_keeps_its_values(name, serve):
    assert_none(breaks(release.finished_values(name, serve(copying)), recorded(f"format-1-{name}")))


@pytest.mark.parametrize("name", release.UNFINISHED)
def test_an_unfinished_run_keeps_its_values(name):
    shutil.copytree(RECORDED / name, ".", dirs_exist_ok=True)
    assert_none(breaks(release.stored_values("run"), recorded(name)["stored"]))


@pytest.mark.parametrize("name", release.UNFINISHED)
@pytest.mark.slow
def test_an_unfinished_run_resumes_to_the_result_of_the_release(name):
    shutil.copytree(RECORDED / name, ".", dirs_exist_ok=True)
    assert_none(breaks(release.resumed_values(name), recorded(name)["resumed"]))
    assert cli_json("verify", "run")["ok"]
