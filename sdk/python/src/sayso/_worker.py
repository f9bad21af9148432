"""Keeps one `sayso ask` between an agent's calls, which spares each the start of a process."""

import asyncio
import atexit
import contextlib
import json
import os
import subprocess
import threading
from concurrent.futures import Future

from ._run import Json, command, encode

# A call that waits keeps its worker, and the next call starts another.
_idle: dict[object, "subprocess.Popen[bytes]"] = {}


async def answer_to(event: Json, binary: str | None) -> Json:
    """Send one hook event, and return the hook output. Cancelling this withdraws the call."""
    line, argv = encode(event) + b"\n", [*command(binary), "--agent-sdk"]
    key = (argv[0], os.environ.get("SAYSO_HOME"), os.getpid())
    worker = _idle.pop(key, None)
    if worker is None or worker.poll() is not None:
        worker = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    # A thread of its own, since waiting calls could use up those of an executor.
    reply: Future[bytes] = Future()
    reply.set_running_or_notify_cancel()
    threading.Thread(target=_exchange, args=(worker, line, reply), daemon=True).start()
    is_kept = False
    try:
        if not isinstance(answer := json.loads(await asyncio.wrap_future(reply) or "0"), dict):
            raise RuntimeError(f"{argv[0]} gave no answer")
        is_kept = _idle.setdefault(key, worker) is worker
        return answer
    finally:
        if not is_kept:
            worker.terminate()
            threading.Thread(target=_retire, args=(worker,), daemon=True).start()


def _exchange(worker: "subprocess.Popen[bytes]", line: bytes, reply: "Future[bytes]") -> None:
    try:
        assert worker.stdin and worker.stdout
        worker.stdin.write(line)
        worker.stdin.flush()
        reply.set_result(worker.stdout.readline())
    except Exception as cause:
        reply.set_exception(cause)


def _retire(worker: "subprocess.Popen[bytes]") -> None:
    """Close its pipes, at which it ends, and collect it."""
    for pipe in (worker.stdin, worker.stdout):
        with contextlib.suppress(OSError):
            if pipe:
                pipe.close()
    with contextlib.suppress(subprocess.TimeoutExpired):
        worker.wait(1)


@atexit.register
def _retire_idle() -> None:
    for worker in _idle.values():
        _retire(worker)
