"""The environment variables that ratecli sets for itself, and keeps from users' commands."""

import os

_OURS = "RATECLI_OWN_VARIABLES"  # their names, in the environment so that workers know them too


def set_default(name: str, value: str) -> None:
    if name not in os.environ:
        os.environ[name] = value
        os.environ[_OURS] = f"{os.environ.get(_OURS, '')} {name}"


def users_own() -> dict[str, str]:
    ours = _OURS, *os.environ.get(_OURS, "").split()
    return {name: value for name, value in os.environ.items() if name not in ours}
