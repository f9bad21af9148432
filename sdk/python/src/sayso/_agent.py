"""The callbacks for the Claude Agent SDK, which is imported only when they are used."""

from __future__ import annotations

import dataclasses
import os
from typing import TYPE_CHECKING, Any

from ._run import Json, failure_message
from ._worker import answer_to

if TYPE_CHECKING:
    from claude_agent_sdk import ClaudeAgentOptions, PermissionResult, ToolPermissionContext

# Longer than any wait in the queue.
HOOK_TIMEOUT_SECONDS = 24 * 24 * 60 * 60
# A prompt follows its `PreToolUse` closely, so only the latest calls are remembered.
REMEMBERED_CALLS = 1000
# The fields of a hook's input that `can_use_tool` is not given.
SESSION_FIELDS = ("session_id", "transcript_path", "cwd", "permission_mode")


def with_sayso(
    options: ClaudeAgentOptions | None = None, *, binary: str | None = None
) -> ClaudeAgentOptions:
    """Return a copy of the options with Sayso's callbacks added.

    Each call then meets the policy, and each prompt waits in the queue. Hooks of your own are kept.
    """
    from claude_agent_sdk import ClaudeAgentOptions, HookMatcher

    options = options or ClaudeAgentOptions()
    if options.can_use_tool:
        raise TypeError(
            "Sayso answers can_use_tool itself. Move your check into a PreToolUse hook."
        )
    callbacks = _Callbacks(os.path.abspath(options.cwd or "."), binary)
    hooks: dict[Any, list[HookMatcher]] = dict(options.hooks or {})
    for event in ("PreToolUse", "PreSkillShellCommand"):
        ours = HookMatcher(hooks=[callbacks.before_call], timeout=HOOK_TIMEOUT_SECONDS)
        hooks[event] = [*hooks.get(event, []), ours]
    return dataclasses.replace(options, can_use_tool=callbacks.can_use_tool, hooks=hooks)


class _Callbacks:
    def __init__(self, project: str, binary: str | None) -> None:
        self._project = project
        self._binary = binary
        self._sessions: dict[str | None, Json] = {}

    async def before_call(self, event: Any, _id: str | None, _context: object) -> Any:
        try:
            self._sessions[event["tool_use_id"]] = {
                name: event.get(name) for name in SESSION_FIELDS
            }
            if len(self._sessions) > REMEMBERED_CALLS:
                del self._sessions[next(iter(self._sessions))]
            return await answer_to({**event, "project": self._project}, self._binary)
        except Exception as cause:
            # The SDK would let the call go on if this callback raised.
            denial = {
                "permissionDecision": "deny",
                "permissionDecisionReason": failure_message(cause),
            }
            return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **denial}}

    async def can_use_tool(
        self, name: str, input: Json, context: ToolPermissionContext
    ) -> PermissionResult:
        from claude_agent_sdk import PermissionResultAllow, PermissionResultDeny

        event = {
            "session_id": "agent-sdk",
            **self._sessions.get(context.tool_use_id, {}),
            "project": self._project,
            "hook_event_name": "PermissionRequest",
            "tool_name": name,
            "tool_input": input,
            "tool_use_id": context.tool_use_id,
            "agent_id": context.agent_id,
        }
        try:
            answer = await answer_to(event, self._binary)
            decision = answer["hookSpecificOutput"]["decision"]
            if decision["behavior"] == "allow":
                return PermissionResultAllow(updated_input=input)
            return PermissionResultDeny(message=decision["message"])
        except Exception as cause:
            return PermissionResultDeny(message=failure_message(cause))
