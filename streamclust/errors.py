"""The errors that users see. Each message is one line that names the place and the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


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


class MissingExtraError(UsageError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def needing_extra(extra: str, user: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{user} needs {error.name}; install it with: pip install 'streamclust[{extra}]'"
        ) from error
