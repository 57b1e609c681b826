"""Blames shared causes for the faults that they explain, and picks the leading finding of each subject."""
