"""Carry out the commands whose curves must first be measured."""

from collections.abc import Generator

from ratecli.app.flags import Flags
from ratecli.app.precision import finish
from ratecli.app.request import Request
from ratecli.app.studying import study_of
from ratecli.app.work import Work
from ratecli.cli.command import Output
from ratecli.cli.show import show, status
from ratecli.core.analysis import Analysis, View
from ratecli.core.curves import require_exponents
from ratecli.errors import RunError
from ratecli.render import plans


def sweep(flags: Flags, view: View, **settings: str) -> Output:
    request = Request.of(flags)
    yield from measured(Work.plan(request, study_of(request, {}, **settings), view))


def carry_out(work: Work) -> Generator[str, None, Analysis | None]:
    """Return the analysis; or after a dry run or a shard, yield its summary instead."""
    in_json = work.request.format == "json"
    if work.request.dry_run:
        yield (plans.json if in_json else plans.text)(work.estimate())
        return None
    if work.request.shard:
        work.do()
        yield (plans.share_json if in_json else plans.share_text)(work.share())
        return None
    return finish(work)


def measured(work: Work) -> Output:
    """If the exponents are the point, a curve without one is an error."""
    if not (analysis := (yield from carry_out(work))):
        return
    yield from show(work.request, analysis)
    if not analysis.shows_errors and (bare := [c for c in analysis.curves if c.fit.alpha is None]):
        require_exponents([c for c in bare if all(row.error for row in c.rows)], len(bare))
        label = bare[0].fit.label
        if any(row.status == "failed" for row in bare[0].rows):
            raise RunError(f"Too many runs of {label} failed to fit an exponent. See the warning.")
        raise RunError(f"Too many runs of {label} diverged to fit an exponent. Lower --lr.")
    yield status(analysis)
