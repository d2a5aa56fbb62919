"""The errors that a user's own mistake can cause."""


class InputError(ValueError):
    """Bad input. The message names the place and the cause, and the command line prints it with no traceback."""
