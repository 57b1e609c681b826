"""Turns a live cluster into signals, and only ever reads it.

Import nothing here: aiohttp and the kubernetes client take longer to load than most commands take to run.
"""
