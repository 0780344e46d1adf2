"""The entry point, which answers Ctrl-C even before the commands have loaded."""

import sys
from contextlib import suppress


def main() -> None:
    try:
        from ratecli.cli import main as commands
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:  # Python's own status would be 1, which means a failed gate
        with suppress(OSError):
            print(f"error: ratecli cannot start ({error!r}). Install it again.", file=sys.stderr)
        sys.exit(4)
    commands.main()


if __name__ == "__main__":
    main()
