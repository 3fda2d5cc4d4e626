"""The MCP door. Only `server` imports the SDK, which is slow to load."""
