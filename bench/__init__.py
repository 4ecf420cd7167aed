"""Benchmarks of fastreg. `python -m bench.race --help` lists what the race can do."""
