"""Printing figures as Markdown, and timing."""

import subprocess
import sys
import time

from tabulate import tabulate


def show(title, header, rows, floats=".3f"):
    print(f"### {title}\n\n{tabulate(rows, header, 'pipe', floatfmt=floats, intfmt=',')}\n", flush=True)


def verdict(is_met):
    return "met" if is_met else "**not met**"


def timed(function, *arguments, **options):
    """The seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def command_seconds(*arguments, **options):
    """The time of the real command, as a whole process."""
    command = [sys.executable, "-m", "structurer", *map(str, arguments)]
    return timed(subprocess.run, command, check=True, capture_output=True, **options)[0]
