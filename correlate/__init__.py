"""Folds signals into changes to incidents. Pure: no I/O and no clock."""
