"""Results as text, HTML and tables."""
