"""The same bot in a terminal, on the user's own kubeconfig."""
