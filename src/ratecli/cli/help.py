"""A command's --help, as plain text. rich's panels would double the time that it takes."""

import inspect
from typing import Any

from typer.core import TyperCommand

Records = list[tuple[str, str]]  # what to type, and what it does

_PROMPT = "$ "  # which starts each example in a command's docstring


class GroupedHelp(TyperCommand):
    """The examples stay on one line each, and the flags stand under their headings."""

    @property
    def prose(self) -> str:
        return self._docstring.partition(_PROMPT)[0].strip()

    @property
    def examples(self) -> list[str]:
        return [example.strip() for example in self._docstring.split(_PROMPT)[1:]]

    def groups(self, ctx: Any) -> dict[str, Records]:
        groups: dict[str, Records] = {}
        for parameter in self.get_params(ctx):
            if parameter.param_type_name == "argument":
                record = str(parameter.metavar).strip("[]"), str(getattr(parameter, "help", ""))
                groups.setdefault("Arguments", []).append(record)
            elif found := parameter.get_help_record(ctx):
                group = getattr(parameter, "rich_help_panel", None) or "Output"
                groups.setdefault(group, []).append(found)
        return groups

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (p for p in self.get_params(ctx) if p.param_type_name == "argument")
        return [*(str(argument.metavar) for argument in arguments), "[FLAGS]"]

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(self.prose)
        with formatter.section("Examples"):
            formatter.write("".join(f"  {example}\n" for example in self.examples))

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for group, records in self.groups(ctx).items():
            with formatter.section(group):
                formatter.write_dl(records)

    @property
    def _docstring(self) -> str:
        return inspect.cleandoc(self.help or "")
