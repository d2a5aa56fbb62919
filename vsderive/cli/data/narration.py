"""What a fit says on standard error while it runs."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def narrated() -> Iterator[None]:
    """Tell the user of the one-off compilation, and of each warning once, in plain words."""
    from vsderive.sums import on_compile, one_job

    notice = "compiling the kernel sums; this happens once for each kind of fit"
    with warnings.catch_warnings(record=True) as caught, one_job(), on_compile(lambda: print(notice, file=sys.stderr)):
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        print(f"warning: {message}", file=sys.stderr)
