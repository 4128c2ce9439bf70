"""Stands in for a full disk with a limit on the size of a file."""

import resource
from contextlib import contextmanager


@contextmanager
def largest_file(size):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
