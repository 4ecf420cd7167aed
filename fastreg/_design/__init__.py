"""Every way of holding X, behind the one interface that the solvers read it through."""
