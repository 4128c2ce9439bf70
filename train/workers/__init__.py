"""Runs pure functions on this machine's cores or on a Ray cluster, with the same results."""

from cardhall.train.workers.pool import Workers, using
from cardhall.train.workers.tasks import WorkerError

__all__ = ["WorkerError", "Workers", "using"]
