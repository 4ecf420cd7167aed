"""The other libraries: what each can do, and the environment that it lives in."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.workloads import Problem

HOME = Path(__file__).parents[1] / ".peers"


@dataclass(frozen=True)
class Peer:
    """A rival library. Tolerances are powers of ten, and are given by their exponents."""

    package: str
    families: tuple[str, ...]
    default_exponent: int
    exponents: range  # loosest first
    threads: tuple[int, ...] = (1, 2)
    in_r: bool = False
    has_groups: bool = False

    def solves(self, problem: Problem) -> bool:
        """Tell whether the peer can minimize this very objective."""
        grouped = problem.penalty.group_size > 1
        return problem.family in self.families and (self.has_groups or not grouped)


# adelie's multinomial always penalizes a column's classes jointly, which is another objective.
GLMS = ("gaussian", "binomial", "poisson", "multi_task")
PEERS = {
    "glmnet": Peer("r-glmnet=5.0", (*GLMS, "multinomial"), -7, range(-3, -17, -1), (1,), in_r=True),
    "adelie": Peer("adelie==1.1.52", GLMS, -7, range(-3, -17, -1), has_groups=True),
    "scikit-learn": Peer("scikit-learn==1.9.*", ("gaussian",), -4, range(-2, -11, -1)),
    "celer": Peer("celer==0.7.4", ("gaussian",), -6, range(-2, -11, -1)),
}


def interpreter(name: str) -> Path:
    """Return the program that runs a contestant. All but the peers share this one."""
    if name not in PEERS:
        return Path(sys.executable)
    return HOME / name / "bin" / ("Rscript" if PEERS[name].in_r else "python")


def is_installed(name: str) -> bool:
    """Tell whether a peer's installation ran to its end."""
    return (HOME / name / "installed").exists()


def install(name: str) -> bool:
    """Give a peer an environment of its own (adelie pins NumPy 1). Tell whether it has one."""
    if is_installed(name):
        return True
    peer, folder = PEERS[name], HOME / name
    commands: list[list[str | Path]] = [
        [sys.executable, "-m", "venv", folder],
        [interpreter(name), "-m", "pip", "install", "-q", peer.package, "threadpoolctl"],
    ]
    if peer.in_r:
        commands = [
            ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", peer.package]
        ]
    print(f"Installing {peer.package} in {folder}", flush=True)
    HOME.mkdir(exist_ok=True)
    shutil.rmtree(folder, ignore_errors=True)  # what an interrupted attempt left behind
    try:
        for command in commands:
            subprocess.run(command, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"{name} is missing: {error}")
        return False
    (folder / "installed").touch()
    return True
