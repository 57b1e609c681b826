"""Detectors: each looks at one object and says what it shows, with the cause as far as the evidence goes."""
