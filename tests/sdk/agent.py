"""A program on the Python Agent SDK. It stops its agent on SIGUSR2."""

import asyncio
import signal

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient
from sayso import with_sayso


async def main():
    async with ClaudeSDKClient(with_sayso(ClaudeAgentOptions(permission_mode="default"))) as agent:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGUSR2, lambda: loop.create_task(agent.interrupt()))
        await agent.query("go")
        async for _ in agent.receive_response():
            pass


asyncio.run(main())
