"""Artifacts and ledger rows, laid out as neutral cards."""
