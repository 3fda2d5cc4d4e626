"""An MCP server that stands in front of a plant's own, and holds each call to the gate."""
