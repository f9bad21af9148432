"""Time the Python package's PreToolUse callback on the event given on standard input."""

import asyncio
import json
import sys
import time
from typing import Any

from sayso import with_sayso


async def main(event: dict[str, Any], rounds: int) -> None:
    hooks: Any = with_sayso().hooks
    callback = hooks["PreToolUse"][0].hooks[0]
    times = []
    for turn in range(rounds):
        started = time.perf_counter()
        answer = await callback({**event, "tool_use_id": f"python-{turn}"}, None, {})
        times.append((time.perf_counter() - started) * 1000)
        assert answer["hookSpecificOutput"]["permissionDecision"] == "allow", answer
    json.dump(times, sys.stdout)


asyncio.run(main(**json.load(sys.stdin)))
