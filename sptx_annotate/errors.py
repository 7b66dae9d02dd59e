"""Failures that are reported as one message, without a traceback."""


class SptxError(Exception):
    """The run cannot go on. The message names the cause and the remedy."""

    exit_code = 1


class InputError(SptxError):
    """A file or an option that the user gave is at fault."""

    exit_code = 2
