"""Tells a full disk from other failures to write."""

import errno


def is_full(error: BaseException) -> bool:
    """A quota, or a limit on the size of a file, counts too."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
