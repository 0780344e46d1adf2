"""Every output format of an analysis, by the name that --format takes."""

from collections.abc import Callable

from ratecli.core.analysis import Analysis
from ratecli.render import as_csv, as_json, markup, terminal

FORMATS: dict[str, Callable[[Analysis], str]] = {
    "table": terminal.text,
    "json": as_json.text,
    "csv": as_csv.text,
    "markdown": markup.markdown,
    "latex": markup.latex,
}
