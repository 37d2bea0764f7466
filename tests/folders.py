"""A small repository, and a proposer that runs a shell script in each workspace."""

import subprocess
from pathlib import Path

import truegain
from kit import RATIONALE, write

# Each item's score is whether the app's answer is the truth. The app knows three of the twenty.
EVALUATE = """
    import json, sys
    from app.answers import answer
    for name, truth in json.load(open(f"data/{sys.argv[1]}.json")).items():
        print(json.dumps({"id": name, "score": int(answer(name) == truth)}))
"""
FILES = {
    "app/__init__.py": "",
    "app/answers.py": "def answer(name):\n    return name.upper() if name[-1] in 'abc' else None\n",
    "evaluate.py": EVALUATE,
    "tests/check.py": "from app.answers import answer\nassert answer('a') == 'A'\n",
    **{
        f"data/{part}.json": "{"
        + ", ".join(f'"{part}{c}": "{part.upper()}{c.upper()}"' for c in "abcdefghijklmnopqrst")
        + "}"
        for part in ("search", "holdout")
    },
}
TASK = {
    "kind": "command",
    "edit": "app/**",
    "command": "{python} evaluate.py {split}",
    "hide_holdout": "data/holdout.json",
}
RIGHT = "def answer(name):\n    return name.upper()\n"


def repository(files=FILES):
    for name, text in files.items():
        write(name, text)


def git(*words, folder="."):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True, text=True).stdout


def committed(message="start"):
    git("init", "-q")
    git("config", "user.name", "Test")
    git("config", "user.email", "test@example.com")
    git("add", ".")
    git("commit", "-qm", message)


def putting(text, path="app/answers.py"):
    return f"mkdir -p $(dirname candidate/{path}); cat > candidate/{path} <<'END'\n{text}END\n"


def study(*scripts, task=TASK, **options):
    """Trial n is made by the nth script."""
    cases = "".join(f"{number}) {script}\n;;\n" for number, script in enumerate(scripts, 1))
    script = f"cat > rationale/rationale.md <<'END'\n{RATIONALE}END\ncase $(ls history | wc -l) in\n{cases}esac"
    return {
        "budget": len(scripts),
        "task": task | options,
        "proposer": {"kind": "command", "command": ["sh", "-c", script]},
    }


def search(*scripts, out="run", **options):
    return truegain.run(study(*scripts, **options), out=out)


def state(folder="."):
    """Every file of the user's, with its mode and time."""
    paths = [
        path for path in Path(folder).rglob("*") if path.is_file() and not path.parts[0].startswith(("run", "true"))
    ]
    return {path: (path.read_bytes(), path.stat().st_mode, path.stat().st_mtime_ns) for path in paths}
