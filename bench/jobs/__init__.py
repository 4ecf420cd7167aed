"""One module a topic, each with a list of `JOBS`. `python -m bench.jobs` runs them."""
