"""Holds the detectors. Each reads one object and returns a finding, with the cause as far as the evidence goes."""
