"""Measuring how a Big2 agent plays."""
