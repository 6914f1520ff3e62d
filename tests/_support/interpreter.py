"""Runs code in a fresh interpreter, for tests of signals, forks and exits."""

import subprocess
import sys
import textwrap


def run_script(body):
    """The exit status."""
    script = "import os, signal, numpy as np, idmfast\n" + textwrap.dedent(body)
    return subprocess.run([sys.executable, "-c", script], timeout=60, check=False).returncode
