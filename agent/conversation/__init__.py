"""What code does around the model in a turn: read the intent, prefetch evidence, and check the reply."""
