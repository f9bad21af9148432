"""Runs `sayso ask`. Both ways return whether it exited with 0, and the object that it printed."""

import asyncio
import contextlib
import json
import os
import subprocess
from collections.abc import Mapping
from typing import Any

Json = dict[str, Any]


def run(request: Mapping[str, Any], binary: str | None) -> tuple[bool, Json]:
    ended = subprocess.run(command(binary), input=encode(request), capture_output=True, check=False)
    return _read(ended.returncode, ended.stdout, ended.stderr)


async def run_async(request: Mapping[str, Any], binary: str | None) -> tuple[bool, Json]:
    """Cancelling this takes a waiting call out of the queue."""
    encoded, pipe = encode(request), subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        *command(binary), stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        stdout, stderr = await child.communicate(encoded)
    except asyncio.CancelledError:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
        await child.wait()
        raise
    return _read(child.returncode, stdout, stderr)


def failure_message(cause: object) -> str:
    return f"Sayso could not check this call, so it was denied: {cause}"


def command(binary: str | None) -> list[str]:
    return [binary or os.environ.get("SAYSO_BIN") or "sayso", "ask"]


def encode(request: Mapping[str, Any]) -> bytes:
    given = {key: value for key, value in request.items() if value is not None}
    return json.dumps(given, ensure_ascii=False, allow_nan=False).encode()


def _read(code: int | None, stdout: bytes, stderr: bytes) -> tuple[bool, Json]:
    with contextlib.suppress(ValueError):
        if code in (0, 2) and isinstance(answer := json.loads(stdout), dict):
            return code == 0, answer
    raise RuntimeError(
        stderr.decode(errors="replace").strip() or f"it ended with {code} and no answer"
    )
