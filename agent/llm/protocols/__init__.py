"""Three ways to get tool calls from a model: `native`, `schema` (constrained JSON) and `text` (tagged blocks)."""
