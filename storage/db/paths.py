"""Locates the default database. Importing this module does not load SQLAlchemy."""

from pathlib import Path

from platformdirs import user_data_path


def data_dir() -> Path:
    return user_data_path("firstfault", appauthor=False)


def default_url() -> str:
    # A plain path, because a home directory may hold characters that mean something in a URL.
    return str(data_dir() / "firstfault.db")
