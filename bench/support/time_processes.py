"""Time whole processes in turns, so that a slow moment of the machine hits all of them alike.

Reads ``{"rounds", "inputs", "contenders": [{"argv", "env", "every"}]}`` on standard input, and
prints each contender's times in milliseconds, with the output of its first run. ``<N>`` in an
input becomes a number of its own, so that no run repeats another. ``<COMMAND>`` in an argument
becomes the words of the input's command. A contender runs in every ``every``-th round.
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
import time
from typing import Any

WARM_UP_ROUNDS = 10
# Time for what a run has set off, such as a window's refresh, to end before the next one starts.
PAUSE_SECONDS = 0.003


def time_once(argv: list[str], env: dict[str, str], stdin: str) -> tuple[float, int, str]:
    """Return one run's milliseconds, exit code and output."""
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as sink:
        source.write(stdin.encode())
        source.seek(0)
        streams = [(source, 0), (sink, 1), (sink, 2)]
        actions = [(os.POSIX_SPAWN_DUP2, file.fileno(), number) for file, number in streams]
        started = time.perf_counter()
        _, status = os.waitpid(os.posix_spawnp(argv[0], argv, env, file_actions=actions), 0)
        elapsed = time.perf_counter() - started
        sink.seek(0)
        return elapsed * 1000, os.waitstatus_to_exitcode(status), sink.read().decode()


def arguments(argv: list[str], stdin: str) -> list[str]:
    """Fill in the command for a peer that takes it as arguments."""
    if "<COMMAND>" not in argv:
        return argv
    at = argv.index("<COMMAND>")
    return [*argv[:at], *json.loads(stdin)["tool_input"]["command"].split(), *argv[at + 1 :]]


def main() -> None:
    plan: dict[str, Any] = json.load(sys.stdin)
    results: list[dict[str, Any]] = [{"times": [], "failures": 0} for _ in plan["contenders"]]
    for turn in range(-WARM_UP_ROUNDS, plan["rounds"]):
        for contender, result in zip(plan["contenders"], results, strict=True):
            if turn % contender.get("every", 1):
                continue
            stdin = plan["inputs"][turn % len(plan["inputs"])].replace("<N>", str(time.time_ns()))
            time.sleep(PAUSE_SECONDS)
            argv = arguments(contender["argv"], stdin)
            elapsed, code, output = time_once(argv, contender["env"], stdin)
            result.setdefault("output", output)
            result["failures"] += code not in (0, 2)
            if turn >= 0:
                result["times"].append(elapsed)
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
