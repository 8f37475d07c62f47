"""The one kind of exception whose message is written for people."""


class UserError(Exception):
    """Something the asker (or the model) can understand and act on. Shown as it is, with no traceback."""
