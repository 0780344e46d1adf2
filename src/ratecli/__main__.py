"""The entry point, which answers Ctrl-C even before the commands have loaded."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from ratecli.supervisor import supervised


def main() -> NoReturn:
    supervised(_command)


def _command(report: Callable[[int], None]) -> NoReturn:
    try:
        from ratecli.cli import main as commands
    except KeyboardInterrupt:
        status = 130
    except Exception as error:  # Python's own status would be 1, which means a failed gate
        with suppress(OSError):
            print(f"error: ratecli cannot start ({error!r}). Install it again.", file=sys.stderr)
        status = 4
    else:
        commands.main(report)
    report(status)
    sys.exit(status)


if __name__ == "__main__":
    main()
