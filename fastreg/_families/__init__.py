"""The kinds of response: their losses, and how each is read from the caller's y."""
