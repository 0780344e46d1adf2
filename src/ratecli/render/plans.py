"""What a dry run foresees, and what a shard has done."""

from ratecli.render import as_json, grids
from ratecli.render.layout import headed, paragraphs, wrap
from ratecli.render.lines import case_lines
from ratecli.study.mending import BUDGET
from ratecli.study.pipeline import Share
from ratecli.study.work import DryRun
from ratecli.subjects.arms import Study
from ratecli.wording import as_flag, count, in_bytes, spelled

_MENDING = f"if a default limits an exponent, it is raised, within a budget of {BUDGET}"


def text(plan: DryRun) -> str:
    jobs = f"{plan.jobs:,} for {count(len(plan.study.arms), 'curve')}"
    facts = [("Jobs", jobs + (f", of which {plan.stored:,} are stored" if plan.stored else ""))]
    if plan.core_seconds is None:
        facts.append(("Time", "unknown, as is the memory: both are the command's"))
    else:
        time = f"about {_duration(plan.core_seconds)} of one core, over all workers"
        if plan.workers:
            time = f"about {_duration(plan.seconds)} on {count(plan.workers, 'core')}"
        memory = f"about {in_bytes(plan.memory)}{'' if plan.workers else ' for each worker'}"
        facts.append(("Time", f"{time}, as a rough guess for a CPU" if plan.seconds else "none"))
        facts.append(("Memory", memory))
        if any(arm.check_effort for arm in plan.study.arms.values()):
            facts.append(("Mending", _MENDING))
    _, *settings = grids.settings(list(plan.study.arms.values()), ",".join(plan.study.joint))
    indent = 2 + max(len(name) for name, _ in settings)
    listed = "\n".join(wrap(values, name.ljust(indent), " " * indent) for name, values in settings)
    cases = headed(case_lines(plan.study.cases.values()))
    return paragraphs(listed, cases, _reasons(plan.study), headed(facts))


def _reasons(study: Study) -> str:
    """List the defaults that follow from other settings, each with its reason."""
    flags: dict[str, dict[str, None]] = {}
    for subject in study.arms.values():
        for name, why in subject.reasons.items():
            if subject.uses(name) and (value := subject.values()[name]) not in (None, ()):
                typed = f"{as_flag(name)} {spelled(value)}".removesuffix(" true")
                flags.setdefault(why, {})[typed] = None
    lines = [wrap(f"{' '.join(typed)}, as {why}", "  ", "    ") for why, typed in flags.items()]
    return "\n".join(["Chosen for you", *lines]) if lines else ""


def json(plan: DryRun) -> str:
    known = plan.core_seconds is not None
    estimate = {
        "seconds": round(plan.seconds, 1) if plan.workers and known else None,
        "core_seconds": plan.core_seconds and round(plan.core_seconds, 1),
        "workers": plan.workers,
        "memory_bytes": round(plan.memory) if known else None,
    }
    return _document(plan.study, jobs=plan.jobs, stored=plan.stored, estimate=estimate)


def share_text(share: Share) -> str:
    work, (index, shards) = share.work, share.shard
    done = f"{count(len(work.results), 'job')} of {len(work.study.jobs):,}"
    then = "When all are, repeat the command without --shard for the result."
    return paragraphs(wrap(f"Shard {index}/{shards} is done: {done}. {then}"))


def share_json(share: Share) -> str:
    work, shard = share.work, dict(zip(("index", "count"), share.shard, strict=True))
    return _document(work.study, jobs=len(work.results), stored=work.stored, shard=shard)


def _document(study: Study, **fields: object) -> str:
    settings = as_json.shared_settings(list(study.arms.values()))
    curves = [{"label": label, "settings": e.settings()} for label, e in study.arms.items()]
    return as_json.document(settings | study.settings(), curves=curves, **fields)


def _duration(seconds: float) -> str:
    units = (1, "s"), (60, "min"), (3600, "h"), (86400, "days")
    size, name = max(unit for unit in units if unit[0] == 1 or seconds >= 2 * unit[0])
    return f"{max(1, float(f'{seconds / size:.2g}')):,.0f} {name}"
