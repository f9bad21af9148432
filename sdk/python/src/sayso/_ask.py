"""One call, one answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ._run import Json, failure_message, run, run_async


@dataclass(frozen=True)
class Answer:
    """True only for an allow. A denial's `message` is written for the agent."""

    effect: Literal["allow", "deny"]
    rule_id: str | None = None
    reason_code: str | None = None
    message: str = ""

    def __bool__(self) -> bool:
        return self.effect == "allow"


def ask(call: Mapping[str, Any], *, binary: str | None = None) -> Answer:
    """Wait until the policy or a person has answered. Any failure is a denial.

    `call` has `id`, `name` and `input`, and may have `session_id`, `cwd` and `input_schema`.
    """
    try:
        return _answer(*run(call, binary))
    except Exception as cause:
        return failed(cause)


async def ask_async(call: Mapping[str, Any], *, binary: str | None = None) -> Answer:
    """As `ask`. Cancelling it takes the call out of the queue."""
    try:
        return _answer(*await run_async(call, binary))
    except Exception as cause:
        return failed(cause)


def failed(cause: object) -> Answer:
    return Answer("deny", reason_code="sayso_failed", message=failure_message(cause))


def _answer(succeeded: bool, printed: Json) -> Answer:
    if printed.get("effect") != ("allow" if succeeded else "deny"):
        return failed("its answer and its exit code disagree")
    message = printed.get("message") or ""
    return Answer(printed["effect"], printed.get("rule_id"), printed.get("reason_code"), message)
