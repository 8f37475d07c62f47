"""Typed commands, parsed into the tool call that a model would have made."""
