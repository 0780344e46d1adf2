"""The entry point, which answers Ctrl-C even before the commands have loaded."""

import sys


def main() -> None:
    try:
        from ratecli.cli import main as commands
    except KeyboardInterrupt:
        sys.exit(130)
    commands.main()


if __name__ == "__main__":
    main()
