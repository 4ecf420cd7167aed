"""The other libraries: what each can do, and the environment that it lives in."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scipy import sparse

from bench.workloads import Problem

HOME = Path(__file__).parents[1] / ".peers"
LARGEST_GRAM = 2e9  # bytes, which is 15,800 columns. LARS keeps a copy as well.


@dataclass(frozen=True)
class Peer:
    """A rival method. Tolerances are exponents of ten; an exact method has only None."""

    package: str
    families: tuple[str, ...]
    default_exponent: int | None
    exponents: Sequence[int | None]  # loosest first
    threads: tuple[int, ...] = (1, 2)
    in_r: bool = False
    has_groups: bool = False
    has_sparse: bool = True
    forms_gram: bool = False
    host: str | None = None  # the peer whose environment it shares

    def solves(self, problem: Problem) -> bool:
        """Tell whether the peer can minimize this very objective, in reasonable memory."""
        return (
            problem.family in self.families
            and (self.has_groups or problem.penalty.group_size == 1)
            and (self.has_sparse or not sparse.issparse(problem.X))
            and not (self.forms_gram and 8 * problem.X.shape[1] ** 2 > LARGEST_GRAM)
        )


# adelie's multinomial always penalizes a column's classes jointly, which is another objective.
GLMS = ("gaussian", "binomial", "poisson", "multi_task")
SKLEARN = Peer("scikit-learn==1.9.*", ("gaussian",), -4, range(-2, -11, -1), host="scikit-learn")
LARS = replace(SKLEARN, default_exponent=None, exponents=(None,), has_sparse=False)
PEERS = {
    "glmnet": Peer("r-glmnet=5.0", (*GLMS, "multinomial"), -7, range(-3, -17, -1), (1,), in_r=True),
    "adelie": Peer("adelie==1.1.52", GLMS, -7, range(-3, -17, -1), has_groups=True),
    "scikit-learn": SKLEARN,
    "sklearn-precompute": replace(SKLEARN, has_sparse=False, forms_gram=True),
    "sklearn-lars": LARS,
    "sklearn-lars-gram": replace(LARS, forms_gram=True),
    "celer": Peer("celer==0.7.4", ("gaussian",), -6, range(-2, -11, -1)),
}


def environment(name: str) -> Path:
    """Return the folder that a peer is installed in."""
    return HOME / (PEERS[name].host or name)


def interpreter(name: str) -> Path:
    """Return the program that runs a contestant. All but the peers share this one."""
    if name not in PEERS:
        return Path(sys.executable)
    return environment(name) / "bin" / ("Rscript" if PEERS[name].in_r else "python")


def is_installed(name: str) -> bool:
    """Tell whether a peer's installation ran to its end."""
    return (environment(name) / "installed").exists()


def install(name: str) -> bool:
    """Give a peer's library an environment (adelie pins NumPy 1). Tell whether it has one."""
    if is_installed(name):
        return True
    peer, folder = PEERS[name], environment(name)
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
