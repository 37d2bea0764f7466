"""Claude Code as the proposer, with file tools alone, kept to its workspace by its own permissions."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import PositiveFloat, PositiveInt

from truegain._context import Context
from truegain._proposers.agent import Agent, AgentOptions, Work
from truegain._records import Usage

FLAGS = """
    -p --output-format stream-json --verbose --restricted --safe-mode --strict-mcp-config
    --disable-slash-commands --tools Read,Write,Edit,Glob,Grep --permission-mode dontAsk
"""
VARIABLES = {"CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}
READ_TOKENS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class ClaudeCodeOptions(AgentOptions):
    max_turns: PositiveInt = 40
    max_money: PositiveFloat = 2.0  # US dollars for one phase


class ClaudeCodeProposer(Agent):
    program = "claude"
    confinement = "Claude Code's permissions"

    def __init__(self, options: Mapping[str, Any], context: Context) -> None:
        self._options = ClaudeCodeOptions.parse(options, "The claude-code proposer")
        super().__init__(self._options, context)

    def command(self, work: Work, writable: str) -> tuple[list[str], dict[str, str]]:
        options = self._options
        arguments = [*FLAGS.split(), "--allowedTools", f"Edit(./{writable}/**)"]
        arguments += ["--max-turns", str(options.max_turns), "--max-budget-usd", str(options.max_money)]
        arguments += [f"--model={options.model}"] * bool(options.model)
        arguments += ["--resume", work.session] if work.session else []
        # Left alone, it retries a dead server for three minutes.
        added = VARIABLES | {"CLAUDE_CODE_MAX_RETRIES": os.environ.get("CLAUDE_CODE_MAX_RETRIES", "3")}
        return arguments, added | ({"ANTHROPIC_BASE_URL": options.base_url} if options.base_url else {})

    def take(self, work: Work, events: Sequence[Mapping[str, Any]]) -> str | None:
        for event in events:
            work.session = event.get("session_id", work.session)
            match event:
                case {"tool_use_result": {"file": {"filePath": str(path)}}}:
                    work.read.append(path.removeprefix(f"{work.folder}{os.sep}"))
                case {"type": "result"}:
                    models = event.get("modelUsage", {}).values()
                    work.usage = Usage(
                        calls=work.usage.calls + event.get("num_turns", 1),
                        input_tokens=sum(each.get(name, 0) for each in models for name in READ_TOKENS),
                        output_tokens=sum(each.get("outputTokens", 0) for each in models),
                        money=event.get("total_cost_usd", 0.0),
                        seconds=work.usage.seconds + event.get("duration_ms", 0) / 1000,
                    )
                    # Running out of turns or money has a subtype of its own, and is the agent's own fault.
                    if event.get("is_error") and not event.get("subtype", "").startswith("error_max"):
                        return f"{event.get('api_error_status') or ''} {event.get('result') or event.get('errors')}"
        return None
