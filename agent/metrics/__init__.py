"""Prometheus queries within the caller's namespaces, and their charts."""
