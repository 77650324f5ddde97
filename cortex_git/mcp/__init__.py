"""The MCP server: it reads a model's arguments, calls the library and words a reply of bounded size."""
