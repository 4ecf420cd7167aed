"""Lets compiled loops be interrupted."""


cdef class Pulse:
    """Counts work in multiply-adds, and every few milliseconds' worth calls `checkpoint`."""

    def __init__(self, checkpoint):
        self.checkpoint = checkpoint
