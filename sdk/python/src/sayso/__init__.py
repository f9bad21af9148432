"""Puts tool calls before Sayso's policy and queue. Any failure denies the call."""

from ._agent import with_sayso
from ._ask import Answer, ask, ask_async
from ._guard import guard, guard_async

__all__ = ["Answer", "ask", "ask_async", "guard", "guard_async", "with_sayso"]
