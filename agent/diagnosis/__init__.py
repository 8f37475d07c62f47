"""Gathers the evidence about an object in code, and ranks the causes that it shows."""
