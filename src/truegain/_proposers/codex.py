"""Codex as the proposer, kept to its workspace by its own sandbox."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from truegain._context import Context
from truegain._llm.prices import listed_price
from truegain._proposers.agent import Agent, AgentOptions, Work
from truegain._records import Usage

FLAGS = """
    --json --skip-git-repo-check --ignore-user-config --ignore-rules
    --disable memories --disable unbounded_connection_retries
"""
SETTINGS = """
    approval_policy="never" project_doc_max_bytes=0 skills.include_instructions=false web_search="disabled"
    shell_environment_policy.inherit="core" analytics.enabled=false check_for_update_on_startup=false
    default_permissions="truegain"
"""


class CodexOptions(AgentOptions):
    key_env: str = "OPENAI_API_KEY"  # used only with `base_url`


class CodexProposer(Agent):
    program = "codex"
    confinement = "Codex's sandbox"

    def __init__(self, options: Mapping[str, Any], context: Context) -> None:
        self._options = CodexOptions.parse(options, "The codex proposer")
        super().__init__(self._options, context)

    def command(self, work: Work, writable: str) -> tuple[list[str], dict[str, str]]:
        options, quoted = self._options, json.dumps
        rights = f'":minimal"="read",{quoted(str(self._installation()), ensure_ascii=False)}="read"'
        rights += f',":workspace_roots"={{"."="read","{writable}"="write"}}'
        settings = [*SETTINGS.split(), f"permissions.truegain.filesystem={{{rights}}}"]
        if options.base_url:
            server = f'base_url={quoted(options.base_url)},env_key={quoted(options.key_env)},wire_api="responses"'
            retries = "request_max_retries=2,stream_max_retries=2"
            settings += ['model_provider="own"', f'model_providers.own={{name="own",{server},{retries}}}']
        arguments = [*FLAGS.split(), *(word for setting in settings for word in ("-c", setting))]
        arguments += [f"--model={options.model}"] * bool(options.model)
        return ["exec", "resume", *arguments, work.session, "-"] if work.session else [
            "exec",
            *arguments,
            "-",
        ], {}

    def take(self, work: Work, events: Sequence[Mapping[str, Any]]) -> str | None:
        for event in events:
            match event:
                case {"type": "thread.started", "thread_id": str(thread)}:
                    work.session = thread
                case {"type": "turn.completed", "usage": dict(usage)}:
                    read, written = usage.get("input_tokens", 0), usage.get("output_tokens", 0)
                    model, reused = self._options.model, usage.get("cached_input_tokens", 0)
                    money = listed_price(model, read, written, reused_tokens=reused) if model else None
                    calls = work.usage.calls + 1
                    work.usage = Usage(calls, read, written, money or 0.0, unpriced_calls=calls * (money is None))
                case {"type": "turn.failed", "error": {"message": str(message)}}:
                    return message
        return None

    def instruction_files(self) -> list[Path]:
        home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        return [home / "AGENTS.md", home / "AGENTS.override.md"]

    def _installation(self) -> Path:
        """Codex starts itself again inside its sandbox, so it must be able to read its own files."""
        program = Path(self._program).resolve()
        return next((folder for folder in program.parents if folder.name == "@openai"), program.parent)
