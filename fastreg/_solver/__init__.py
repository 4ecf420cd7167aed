"""The path solver. It works on standardized columns and reports; callers raise and warn."""
