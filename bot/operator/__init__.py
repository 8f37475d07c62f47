"""Watches workloads, and opens and resolves incidents."""
