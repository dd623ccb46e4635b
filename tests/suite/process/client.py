"""Takes a card from `add` to `submitted` through the official MCP SDK.

Arguments: the SDK's connection mode, and the protocol revision that it must arrive at.
"""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters


async def call(client: Client, tool: str, arguments: dict[str, str], fails: bool = False) -> dict[str, Any]:
    result = await client.call_tool(tool, arguments)
    assert bool(result.is_error) == fails, result
    return json.loads(result.content[0].text)


def commit_work() -> None:
    Path("work.txt").write_text("Finished\n")
    subprocess.run(["git", "add", "work.txt"], check=True)
    subprocess.run(["git", "commit", "-qm", "Do the work"], check=True)


async def main(mode: str, revision: str) -> None:
    server = StdioServerParameters(command="git", args=["board", "mcp"], env=dict(os.environ))
    async with Client(server, mode=mode, read_timeout_seconds=120) as client:
        assert client.protocol_version == revision, client.protocol_version
        assert "done" in [tool.name for tool in (await client.list_tools()).tools]
        card = (await call(client, "add", {"title": "Work"}))["card"]["id"]
        assert (await call(client, "ready", {}))["cards"][0]["id"] == card
        await call(client, "start", {"id": card})
        await call(client, "note", {"text": "Under way"})
        assert (await call(client, "run", {}, fails=True))["error"]["code"] == "gate_failed"
        commit_work()
        await call(client, "done", {})
        print(card)


asyncio.run(main(*sys.argv[1:]))
