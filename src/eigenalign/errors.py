"""The one exception that blames the input rather than the program."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the cure."""
