"""A change from plan to outcome. What was approved is what is applied: once, or not at all."""
