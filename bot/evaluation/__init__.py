"""`kubehand eval`: staged cases, the real agent and a score for the configured model."""
