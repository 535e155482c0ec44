"""The errors that users see. Each message is one line that names the place and the cause."""


class StreamclustError(Exception):
    """Anything that streamclust refuses or cannot finish."""

    exit_code = 1


class UsageError(StreamclustError, ValueError):
    """The options make no sense, or the memory cap is too small for them."""

    exit_code = 2


class InputError(StreamclustError):
    """An input cannot be read as what it should be."""


class StoreError(StreamclustError):
    """A store is missing, damaged, in use, or belongs to another command."""
