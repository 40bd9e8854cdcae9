"""Becomes the program."""

import os
import signal
import sys

import dinn


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # An editable install keeps the built files in another folder than the sources.
    paths = [os.path.join(folder, "bin", "dinn") for folder in dinn.__path__]
    os.execv(max(paths, key=os.path.exists), ["dinn", *sys.argv[1:]])


if __name__ == "__main__":
    main()
