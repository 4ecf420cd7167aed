"""Run a contestant in a process of its own, under a time limit."""

import os
import select
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse

from bench.peers import interpreter
from bench.workloads import Problem

TIME_LIMIT = 120.0
COLD_START = 1.0  # seconds of grace for a first fit, which loads code and starts threads


class ContestantError(RuntimeError):
    """A worker died. Its own message is on standard error."""


@dataclass(frozen=True)
class Run:
    """The best time of repeated fits, and their path in terms of the scaled columns.

    The path has a row for each output at the first lambda, then for each at the second, and so on.
    """

    seconds: float
    extra_bytes: float
    intercepts: np.ndarray
    coefs: sparse.csr_matrix


class Contestant:
    """A worker that holds one problem, so that many tolerances cost a single start-up."""

    def __init__(self, name: str, problem: Problem, raw: bool = False) -> None:
        """With `raw`, hand over the data as users hold it, for the contestant to standardize."""
        self.name, self.problem, self.raw = name, problem, raw
        self.worker: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        """Store the problem where the worker can read it."""
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        X = self.problem.raw_X if self.raw else self.problem.X
        arrays = {"y": self.problem.y, "lambdas": self.problem.lambdas}
        if sparse.issparse(X):
            arrays.update(X=X.data, indices=np.int32(X.indices), indptr=np.int32(X.indptr))
        else:
            arrays.update(X=X.ravel(order="K"))
        for name, array in arrays.items():
            array.tofile(self.folder / name)
        return self

    def __exit__(self, *_: object) -> None:
        """End the worker and remove its files."""
        self._stop()
        self.scratch.cleanup()

    def run(
        self, tol: float = 0, threads: int = 0, budget: float = 0, limit: float = TIME_LIMIT
    ) -> Run | None:
        """Fit for `budget` seconds and at least once; return None if one fit outlasts `limit`.

        A `tol` or `threads` of 0 leaves fastreg at its default.
        """
        self.worker = self.worker or self._start()
        self.worker.stdin.write(f"{tol} {threads} {budget}\n".encode())
        if not select.select([self.worker.stdout], [], [], limit + COLD_START)[0]:
            self._stop()
            return None
        self._reply()
        seconds, extra_bytes = map(float, self._reply().split())
        intercepts = np.fromfile(self.folder / "intercepts")
        values, positions = np.fromfile(self.folder / "coefs").reshape(2, -1)
        shape = len(intercepts), self.problem.X.shape[1]
        coefs = sparse.csr_matrix((values, np.divmod(np.int64(positions), shape[1])), shape=shape)
        if self.raw:
            intercepts += coefs @ self.problem.centres
            coefs.data *= self.problem.scales[coefs.indices]
        return Run(seconds, extra_bytes, intercepts, coefs)

    def _start(self) -> subprocess.Popen[bytes]:
        program = interpreter(self.name)
        script = Path(__file__).with_name("worker.R" if program.name == "Rscript" else "worker.py")
        sizes = *self.problem.X.shape, self.problem.penalty.group_size
        task = [self.problem.family, "C" if self.raw else "F", *map(str, sizes)]
        # An editable fastreg rebuilds on import, with the ninja beside its interpreter.
        search_path = f"{program.parent}{os.pathsep}{os.environ.get('PATH', '')}"
        self.worker = subprocess.Popen(
            [program, script, self.name, self.folder, *task],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,  # select cannot see a line that waits in a buffer
            env=os.environ | {"PATH": search_path},
        )
        while self._reply() != b"ready\n":
            pass  # the rebuild may print
        return self.worker

    def _reply(self) -> bytes:
        if line := self.worker.stdout.readline():
            return line
        raise ContestantError(f"{self.name} failed on {self.problem.name}")

    def _stop(self) -> None:
        if self.worker:
            self.worker.kill()
            self.worker.communicate()
            self.worker = None
