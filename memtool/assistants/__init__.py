"""The fronts that assistants use: the hook, the MCP server and the wrapper for any other tool."""
