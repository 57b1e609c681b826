"""Turns signals into changes to incidents, with no I/O and no clock."""
