"""Runs `firstfault` on a real pseudo-terminal, and works out what a person would see there."""

import os
import pty
import re
import signal
import termios
from pathlib import Path
from select import select

from tests.support.forked import Forked
from tests.support.program import PROGRAM


def on_terminal(*arguments, stdout=None, prepare=None, until=None):
    """Returns the exit code and all that was sent to the terminal.

    `stdout` is a file to redirect the results to. Once the text `until` has come, the program gets SIGINT.
    """
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 200))
    name, env = os.ttyname(theirs), os.environ | {"TERM": "xterm", "COLUMNS": "200"}
    command, sent = [PROGRAM, *map(str, arguments)], b""
    process = Forked(command, env=env, cwd=Path.home(), stdin=name, stdout=stdout or name, stderr=name, prepare=prepare)
    try:
        while select([ours], [], [], 0.05)[0] or process.poll() is None or select([ours], [], [], 0)[0]:
            if select([ours], [], [], 0)[0]:
                sent += os.read(ours, 1 << 16)
            if until and until.encode() in sent:
                process.send_signal(signal.SIGINT)
                until = None
        return process.poll(), sent.decode()
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)


def left_on_screen(sent):
    """Returns the text that remains, once carriage returns, "up a line" and "erase the line" are obeyed."""
    lines, row, column = [""], 0, 0
    for piece in re.findall(r"\x1b\[[\d;?]*[a-zA-Z]|[\r\n]|[^\x1b\r\n]+", sent):
        if piece == "\n":
            row += 1
            lines += [""] * (row == len(lines))
        elif piece == "\r":
            column = 0
        elif piece == "\x1b[1A":
            row -= 1
        elif piece == "\x1b[2K":
            lines[row] = ""
        elif not piece.startswith("\x1b"):
            lines[row] = lines[row][:column].ljust(column) + piece + lines[row][column + len(piece) :]
            column += len(piece)
    return "\n".join(lines).rstrip()
