"""Runs pure functions on this machine's cores or on a Ray cluster, with the same results."""

from cardhall.train.workers.connection import connected
from cardhall.train.workers.pool import Workers
from cardhall.train.workers.tasks import WorkerError

__all__ = ["WorkerError", "Workers", "connected"]
