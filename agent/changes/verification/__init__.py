"""Gives each written step of a change a verdict: healthy, unhealthy or unverified.

1. `baseline` records the faults, log errors, restart counts and endpoints before the write.
2. A `Check` for the object's kind is polled until the object is ready and stable, or fails.
3. `comparison` compares the ready object with the baseline.
4. `follow_up` repeats steps 2 and 3 in a serving process, and corrects the verdict.

All periods are measured on the monotonic clock. They restart when another process takes over.
"""
