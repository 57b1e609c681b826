"""Holds the bodies of the short commands, which `firstfault.cli` imports only to run one."""
