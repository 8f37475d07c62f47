"""Logs of any size, folded into patterns with counts."""
