"""The harness task, against scripted models."""

import json
import os
from pathlib import Path

import pytest

import truegain
from kit import asked, cli, cli_json, copying, harness_flags, items, knowing, refusal, start, write
from scripted import completion

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_report")]


def harness(predict, learn="pass", init="pass", more=""):
    source = (
        f"import json\nclass Own:\n    def __init__(self, llm, task):\n        self.llm = llm; {init}\n"
        f"    def predict(self, input):\n        {predict}\n"
        f"    def learn_from_batch(self, results):\n        {learn}\n{more}"
    )
    return write("own.py", source)


def score(server, candidate, *flags, **sizes):
    return cli_json("score", *harness_flags(server, **sizes), "--candidate", candidate, *flags)


def dead(found):
    return [warning for warning in found["warnings"] if warning.startswith("Dead mechanism")]


def study(server, arms, **more):
    task = {
        "kind": "harness",
        "data": items("train.jsonl", 12),
        "target": "label",
        "model": "m",
        "base_url": server.url,
    }
    task |= {"val": items("val.jsonl", 6, 100), "test": items("test.jsonl", 18, 200), "retry_seconds": 0.2}
    return {"budget": 0, "task": task, "arm": {name: {"candidate": name} for name in arms}} | more


def last_prompt(server):
    return [prompt for prompt in server.prompts if "item 10000" in (asked(prompt) or "")][-1]


@pytest.mark.parametrize(
    ("system", "examples", "mark"),
    [
        ("no_memory", 0, None),
        ("fewshot_all", 12, None),
        ("knn_top6", 6, None),
        ("confusion_contrast", 6, "A past mistake"),
        ("contrast_online", 6, "is easily confused with"),
        ("reflexion_notes", 6, "A note on"),
        ("cue_bank", 6, "A cue for"),
    ],
)
def test_each_system_shows_what_makes_it_different(system, examples, mark, serve):
    server = serve(copying)
    found = score(
        server, system, "--instructions", "Sort these.", *["--learning", "online"] * (system == "confusion_contrast")
    )
    prompt = last_prompt(server)
    assert prompt.startswith("Sort these.") and prompt.count("Input: ") == examples + 1
    marks = ["A past mistake", "is easily confused with", "A note on", "A cue for"]
    assert [each for each in marks if each in prompt] == [mark] * bool(mark)
    assert not dead(found)


def test_a_verified_cue_is_kept_only_if_it_passes_its_check(serve):
    server = serve(
        lambda prompt: (
            copying(prompt) if not asked(prompt) else "fruit" if knowing(prompt) == "tool" else knowing(prompt)
        )
    )
    score(server, "cue_bank_verified")
    shown = "".join(prompt for prompt in server.prompts if "item 1000" in prompt)
    assert "A cue for bird" in shown and "A cue for tool" not in shown


def test_the_floor_calls_no_model_and_similarity_needs_no_word_breaks(serve):
    server = serve(knowing)
    rows = [
        ("被告人盗窃他人财物", "盗窃"),
        ("被告人醉酒驾驶机动车", "危险驾驶"),
        ("머리가 아프고 열이 납니다", "감기"),
        ("발목을 삐어서 부었습니다", "염좌"),
    ]
    new = [
        ("趁夜盗窃财物若干", "盗窃"),
        ("醉酒后驾驶小轿车", "危险驾驶"),
        ("열이 나고 머리도 아파요", "감기"),
        ("발목이 부었어요", "염좌"),
    ]
    flags = harness_flags(server)
    for name, own in (("train.jsonl", rows), ("val.jsonl", new)):
        write(name, "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in own))
    assert cli_json("score", *flags, "--candidate", "nearest_neighbour")["score"] == 1 and not server.prompts


def test_offline_training_leaves_the_contrasts_dead(serve):
    assert "'mistakes' stayed empty" in dead(score(serve(copying), "confusion_contrast"))[0]


def test_a_dead_mechanism_is_found_under_other_names_and_another_structure(serve):
    learn = "\n        ".join(
        [
            "for r in results:",
            "    if r['prediction'] and not r['was_correct']:",
            "        self.box.slips.add(r['input'])",
        ]
    )
    source = harness(
        "return self.llm('; '.join(sorted(self.box.slips)) + f'Input: {input}\\nAnswer:'), {}",
        learn,
        "self.box = Box()",
        "class Box:\n    def __init__(self):\n        self.slips = set()\n",
    )
    offline = " ".join(dead(score(serve(copying), source)))
    assert "'box.slips' stayed empty" in offline and "line 10 never ran" in offline
    assert not dead(score(serve(copying), source, "--learning", "online"))


def test_memory_that_never_reaches_a_prompt_is_dead(serve):
    source = harness("return self.llm(input), {}", "self.kept += [r['input'] for r in results]", "self.kept = []")
    assert "'kept' never reached a prompt" in dead(score(serve(knowing), source))[0]


STATE = (
    "    def get_state(self): return json.dumps({'kept': self.kept})\n"
    "    def set_state(self, text): self.kept = json.loads(text)['kept']\n"
)


@pytest.mark.parametrize(("shown", "is_dead"), [("str(len(self.kept)) + input", False), ("input", True)])
def test_memory_that_shapes_a_prompt_without_being_shown_is_alive(shown, is_dead, serve):
    learn = "self.kept += [r['input'][::-1] for r in results]"
    source = harness(f"return self.llm({shown}), {{}}", learn, "self.kept = []", STATE)
    assert bool(dead(score(serve(knowing), source))) == is_dead


def test_memory_that_the_state_leaves_out_is_dead(serve):
    learn = "self.kept = ['x']; self.notes += ['Note: ' + r['input'] for r in results]"
    source = harness(
        "return self.llm(str(self.kept + self.notes) + input), {}", learn, "self.kept, self.notes = [], []", STATE
    )
    assert "'notes', but `get_state` leaves it out" in dead(score(serve(knowing), source))[0]


def test_replies_that_were_cut_off_are_warned_of(serve):
    found = score(serve(lambda prompt: (200, completion("", finish="length"))), "no_memory")
    assert found["warnings"][0].startswith("6 wrong answers stopped at the token limit")


@pytest.mark.parametrize(("learning", "expected"), [("offline", [None, None]), ("online", ["fruit", True])])
def test_no_prediction_is_invented_and_no_scored_label_is_seen(learning, expected, serve):
    server = serve(lambda prompt: "fruit")
    source = harness("return self.llm(json.dumps([input, self.seen])), {}", "self.seen += results", "self.seen = []")
    score(server, source, "--learning", learning, train=1)
    _, [result] = json.loads(server.prompts[-1])
    assert result == dict(
        zip(
            ["input", "ground_truth", "prediction", "was_correct"],
            ["item 0 is about a apple", "fruit", *expected],
            strict=True,
        )
    )


def test_memory_is_frozen_while_it_is_scored(serve):
    server = serve(lambda prompt: "fruit")
    score(
        server,
        harness("self.n += 1; return self.llm(f'{self.n} {input}'), {}", init="self.n = 0"),
        "--set",
        "concurrency=1",
    )
    assert [prompt[0] for prompt in server.prompts] == ["1"] * 6


@pytest.mark.parametrize(
    "skip", ["return None, {}", "raise ValueError", "import os; os._exit(0)", "[self.llm(input) for _ in range(9)]"]
)
def test_a_skipped_item_is_wrong(skip, serve):
    source = harness(f"if '10000' in input: {skip}\n        return self.llm(input), {{}}")
    assert score(serve(knowing), source)["score"] == pytest.approx(5 / 6)


def test_a_harness_that_always_fails_is_a_failed_trial(serve):
    assert "cap of 8 model calls" in score(serve(knowing), harness("while True: self.llm(input)"))["error"]
    assert "time limit" in score(serve(knowing), harness("while True: pass"), "--timeout", 0.3)["error"]


def test_a_table_of_shown_items_is_flagged_and_so_is_a_leak(serve):
    flags = harness_flags(serve(knowing))
    known = {row["text"]: row["label"] for row in map(json.loads, Path("val.jsonl").read_text().splitlines())}
    items("train.jsonl", 3, 9_998)
    warnings = " ".join(
        cli_json("score", *flags, "--candidate", harness(f"return {known}.get(input), {{}}"))["warnings"]
    )
    assert "holds a table" in warnings and "A leak: 1 of the validation items" in warnings


def test_the_users_scorer_is_used_and_frozen(serve):
    flags = ("search", *harness_flags(serve(knowing)), "--out", "run", "--budget", 0, "--set", "scorer=mark.py:half")
    write("mark.py", "def half(answer, truth): return 0.5")
    assert cli_json(*flags)["best"]["search"] == 0.5
    write("mark.py", "def half(answer, truth): return 0.6")
    assert "mark.py has changed" in refusal(*flags)


def test_a_search_leaves_a_winner_with_its_memory(serve):
    server = serve(copying)
    found = cli_json(
        "search",
        *harness_flags(server, train=24),
        "--test",
        items("test.jsonl", 24, 200),
        "--budget",
        3,
        "--out",
        "run",
    )
    assert found["confirmed"] and found["best"]["holdout"] > 0.9 and found["references"][0]["name"] == "knn_top6"
    assert [each["trial"] for each in found["front"]][-1] == 0
    assert len(json.loads(Path("run/memory.json").read_text())["examples"]) == 24
    assert cli_json("predict", "run", items("new.jsonl", 3, 300))["prediction"] == ["fruit", "tool", "bird"]
    cli("export", "run")
    metadata = json.loads(Path("run/export/trials/001/metadata.json").read_text())
    assert metadata["latency_seconds"] > 0
    assert metadata["metrics"]["memory_characters"] == len(Path("run/export/trials/001/memory.json").read_text())


def test_two_processes_send_the_same_prompts_and_the_cache_spares_the_calls(serve):
    server = serve(copying)
    source = harness(
        "return self.llm(' '.join(self.words) + f'{hash(input)}'), {}", "self.words = {r['input'] for r in results}"
    )
    flags = ("score", *harness_flags(server), "--candidate", source, "--train-size", 5, "--json")
    sent = []
    for seed, cache in (("1", "first"), ("2", "second"), ("3", "first")):
        server.prompts.clear()
        found = json.loads(start(*flags, "--cache", cache, env=os.environ | {"PYTHONHASHSEED": seed}).communicate()[0])
        sent.append(sorted(server.prompts))
    assert sent[0] == sent[1] != sent[2] == [] and found["cost"]["input_tokens"] > 0


@pytest.mark.parametrize("status", [429, 500])
def test_a_failing_server_is_never_a_wrong_answer_even_if_the_harness_catches_it(status, serve):
    failing = [True]
    server = serve(
        lambda prompt: (status, {}) if failing and "item 103" in prompt and "Input" not in prompt else knowing(prompt)
    )
    source = harness("try: return self.llm(input), {}\n        except BaseException: return 'wrong', {}")
    plan = study(server, ["no_memory", source])
    with pytest.raises(truegain.Outage, match=str(status)):
        truegain.run(plan, out="run")
    assert sum(prompt.startswith("item 103") for prompt in server.prompts) >= 3
    failing.clear()
    assert [arm["search"] for arm in truegain.run(plan, out="run").result["arms"]] == [1, 1]


def test_one_model_name_at_two_endpoints_shares_no_replies(serve):
    scores = [
        score(serve(script), "no_memory", "--cache", "cache")["score"] for script in (knowing, lambda prompt: "no")
    ]
    assert scores == [1, 0]


def test_replicates_and_repeats_are_fresh_draws_and_give_the_noise_floor(serve):
    server = serve(lambda prompt: knowing(prompt) if server.prompts.count(prompt) % 2 else "no")
    result = truegain.run(study(server, ["no_memory"], replicates=2, noise_floor=True), out="run", workers=1).result
    assert len(server.prompts) == 2 * (6 + 6 + 18)  # and the two splits, both numbered from 1, share nothing
    assert result["arms"][0]["search_scores"] == [1, 0] and result["arms"][0]["noise_floor"]["items"] == 12


def test_flips_are_counted(serve):
    server = serve(
        lambda prompt: "no" if server.prompts.count(prompt) > 1 and "item 100" in prompt else knowing(prompt)
    )
    floor = truegain.run(study(server, ["no_memory"], noise_floor=True), out="run").result["noise_floor"]
    assert floor == {"items": 6, "flipped_outcomes": 1, "flipped_answers": 1}


def test_a_cap_below_one_evaluation_keeps_the_paid_calls(serve):
    server = serve(knowing)
    plan = study(server, ["no_memory"])
    plan["task"] |= {"concurrency": 1, "input_price": 1}
    stopped = truegain.run(plan | {"caps": {"tokens": 100}}, out="run").result
    assert not stopped["finished"] and "stopped early" in stopped["warnings"][0] and stopped["cost"]["money"] > 0
    cost = stopped["cost"]
    assert cost["calls"] == len(server.prompts) and cost["input_tokens"] + cost["output_tokens"] >= 100
    assert truegain.run(plan, out="run").result["finished"] and len(server.prompts) == 6 + 18


def test_reasoning_on_against_off_is_a_pair_of_arms(serve):
    server = serve(knowing)
    arms = {name: {"task": {"reasoning": on}} for name, on in (("on", True), ("off", False))}
    truegain.run(study(server, []) | {"arm": arms}, out="run")
    switches = [request["chat_template_kwargs"]["enable_thinking"] for request in server.requests]
    assert switches.count(True) == switches.count(False) == 24


def test_a_study_of_systems_tells_what_the_prompts_held(serve):
    server = serve(
        lambda prompt: "tool" if "A cue for tool" in prompt and "item 20" in asked(prompt) else copying(prompt)
    )
    claim = {"better": "knn_top6", "than": "no_memory", "rule": "every_seed"}
    plan = study(server, ["no_memory", "knn_top6", "cue_bank"], replicates=2, hypothesis=claim)
    plan["task"] |= {"seeds": [42, 123], "train_size": 11}
    result = truegain.run(plan, out="run").result
    assert (result["hypotheses"][0]["verdict"], result["hypotheses"][0]["n"]) == ("supported", 18)
    assert [arm["wrong_answers"]["named_cued"] > 0 for arm in result["arms"]] == [False, False, True]
    assert [each["feature"] for each in result["prompt_effects"]] == ["example_of_true_label", "cue_for_true_label"]


def test_answers_that_are_no_label_are_pointed_out(serve):
    def strays(model):
        return [each for each in score(serve(model), "no_memory")["warnings"] if "none of the labels" in each]

    assert "'It depends.'" in strays(lambda prompt: "It depends.")[0] and not strays(knowing)
