"""Lets compiled loops be interrupted."""


cdef class Pulse:
    """Counts work in multiply-adds, and every few milliseconds' worth checks with the team."""

    def __init__(self, team):
        self.checkpoint, self.crew = team.checkpoint, team.crew
