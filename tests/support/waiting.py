"""Waiting on a condition rather than on the clock."""

import asyncio
import inspect
import time


async def eventually(check, timeout=60):
    """Call `check` (sync or async) until it returns something truthy, and return that.

    A failed assertion inside it counts as "not yet". At the deadline the last one is raised.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.02
    while True:
        last_try = time.monotonic() >= deadline
        try:
            value = check()
            if inspect.isawaitable(value):
                value = await value
        except AssertionError as error:
            if last_try:
                error.add_note(f"Still failing after {timeout} s.")
                raise
        else:
            if value:
                return value
            if last_try:
                raise AssertionError(f"{getattr(check, '__name__', check)} gave {value!r} after {timeout} s")
        await asyncio.sleep(pause)
        pause = min(pause * 1.5, 0.25)
