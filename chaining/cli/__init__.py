"""The command line. Commands import their work when run, so that `--help` answers at once."""

import sys
from io import TextIOWrapper

from chaining.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130


def main() -> None:
    """Run `chaining`. Bad input gives one message and no traceback."""
    try:
        from chaining.cli.app import app

        # Greek letters must not stop the output where its encoding has none.
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        app(prog_name="chaining")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
