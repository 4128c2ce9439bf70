"""Speed and strength figures. `python -m benchmarks` measures them and rewrites the manual."""
