"""A guard for the program's own tools."""

import copy
import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any

from ._ask import ask, ask_async
from ._run import Json

HOSTED = "agent.custom_tool_use"


def guard(
    call: object,
    tool: Callable[[Any], object],
    *,
    session_id: str | None = None,
    input_schema: Mapping[str, Any] | None = None,
    confirmed: bool = False,
    binary: str | None = None,
) -> Any:
    """Run `tool(input)` only after an allow, and at most once for the call's id.

    `call` is a `tool_use` block or an `agent.custom_tool_use` event, as an object or a dict.
    Returns the result to send, which after a denial is an error result. What `tool` returns becomes
    its text: a string as it is, anything else as JSON. An exception from `tool` is not caught.

    `confirmed` says that a hosted call evaluated as `ask` has been allowed on the platform.
    """
    if inspect.iscoroutinefunction(tool):
        raise TypeError("Use guard_async for an async tool.")
    if refusal := _platform_refusal(call, confirmed):
        return _result(call, refusal, is_error=True)
    request = _request(call, session_id, input_schema)
    if not (answer := ask(request, binary=binary)):
        return _result(call, answer.message, is_error=True)
    return _result(call, _finished(tool(request["input"])), is_error=False)


async def guard_async(
    call: object,
    tool: Callable[[Any], object],
    *,
    session_id: str | None = None,
    input_schema: Mapping[str, Any] | None = None,
    confirmed: bool = False,
    binary: str | None = None,
) -> Any:
    """As `guard`, for a tool that may be async. Cancelling it takes the call out of the queue."""
    if refusal := _platform_refusal(call, confirmed):
        return _result(call, refusal, is_error=True)
    request = _request(call, session_id, input_schema)
    if not (answer := await ask_async(request, binary=binary)):
        return _result(call, answer.message, is_error=True)
    output = tool(request["input"])
    while inspect.isawaitable(output):
        output = await output
    return _result(call, _finished(output), is_error=False)


def _finished(output: object) -> object:
    """Refuse what only stands for work that is still to be done."""
    if inspect.iscoroutine(output):
        output.close()
    if inspect.isawaitable(output):
        raise TypeError("The tool returned an awaitable, which was not awaited. Use guard_async.")
    if inspect.isgenerator(output) or inspect.isasyncgen(output):
        raise TypeError("The tool returned a generator, which was not run. Return its result.")
    return output


def _field(call: object, name: str) -> Any:
    return call.get(name) if isinstance(call, Mapping) else getattr(call, name, None)


def _platform_refusal(call: object, confirmed: bool) -> str | None:
    evaluation = _field(call, "evaluated_permission")
    if evaluation in (None, "allow") or (evaluation == "ask" and confirmed):
        return None
    return f'The platform evaluated this call as "{evaluation}" and has not allowed it.'


def _request(call: object, session_id: str | None, input_schema: Mapping[str, Any] | None) -> Json:
    return {
        "type": _field(call, "type"),
        "id": _field(call, "id"),
        "name": _field(call, "name"),
        # The tool gets a copy, so that nothing can change the input while the call waits.
        "input": copy.deepcopy(_field(call, "input")),
        "session_id": session_id,
        "input_schema": input_schema,
    }


def _result(call: object, output: object, *, is_error: bool) -> Json:
    output = "" if output is None else output
    text = output if isinstance(output, str) else json.dumps(output, default=str)
    if _field(call, "type") != HOSTED:
        return {
            "type": "tool_result",
            "tool_use_id": _field(call, "id"),
            "content": text,
            "is_error": is_error,
        }
    return {
        "type": "user.custom_tool_result",
        "custom_tool_use_id": _field(call, "id"),
        # The hosted API refuses an empty text block.
        "content": [{"type": "text", "text": text}] if text else [],
        "is_error": is_error,
    }
