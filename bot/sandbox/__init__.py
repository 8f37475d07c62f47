"""A local cluster for the demo and the tests: a real control plane, and one simulated node."""
