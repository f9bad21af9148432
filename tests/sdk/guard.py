"""Guards the call on standard input, with a tool that notes each run, and prints the result."""

import asyncio
import json
import sys
from types import SimpleNamespace

from sayso import guard, guard_async


def refund(order):
    with open("refunded", "a") as file:
        print(order["amount"], file=file)
    return {"paid": order["amount"]}


async def refund_async(order):
    return refund(order)


call = json.load(sys.stdin)
options = {"session_id": "s1", "input_schema": {"type": "object", "required": ["amount"]}}
if call["type"] == "tool_use":
    result = guard(SimpleNamespace(**call), refund, **options)
else:
    result = asyncio.run(guard_async(call, refund_async, **options))
print(json.dumps(result))
