"""A made-up plant's MCP server, to try the guard on: `python -m metis_site.demo.mock_pump`."""

from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations

RULES = Path(__file__).with_suffix(".toml")


def build() -> MCPServer:
    server = MCPServer("mock-pump", log_level="WARNING")
    valves: dict[str, int] = {}

    @server.tool()
    def set_valve(pump: str, percent: int, mode: str) -> str:
        """Set how far a pump's discharge valve is open. The mode is high_load or idle."""
        valves[pump] = percent
        return read_valve(pump)

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def read_valve(pump: str) -> str:
        """How far a pump's discharge valve is open."""
        return f"The valve of {pump} is {valves.get(pump, 100)}% open."

    return server


if __name__ == "__main__":
    build().run()
