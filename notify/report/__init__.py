"""The failure report: its figures, its forms, and its weekly post."""
