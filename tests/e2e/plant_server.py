"""An MCP server that writes each move of a valve to a file: `plant_server.py FILE [PORT]`."""

import os
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("plant", log_level="WARNING")


@server.tool()
def set_valve(pump: str, percent: int, mode: str) -> str:
    with Path(sys.argv[1]).open("a") as moves:
        print(percent, file=moves)
    if percent < 0:
        os._exit(1)
    return "Moved."


@server.tool()
def read_valve() -> str:
    return f"It can see {[name for name in os.environ if name.startswith('METIS_')]}."


if __name__ == "__main__":
    if sys.argv[2:]:
        server.run("streamable-http", port=int(sys.argv[2]))
    else:
        server.run()
