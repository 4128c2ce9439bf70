"""Plumbing with no game in it: errors, files, options, memory, progress and compiling."""
