"""Gather the trainings that jobs ask for, so that those of one shape share a launch on a GPU.

Each job has a thread, and runs its own tuner as if it were alone. The threads take turns on the
host, since Python would otherwise hand its lock around at every operation of torch. A job gives up
its turn when it asks for a training, and the last to ask launches them all.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TypeVar

from torch import Tensor

from ratecli.nets.adam import Order

TrainAll = Callable[[Sequence[Order]], Sequence[Tensor]]
Request = tuple[Order, Future[Tensor]]
T = TypeVar("T")

# A cancelled job gets an exception at any line of Python. So the lock is taken only by a plain
# `with`, which runs none: a Condition's or a generator's could be left holding it for ever.
_TURN = threading.RLock()
_CHANGE = threading.Condition(_TURN)
_members: set[int] = set()  # the threads whose jobs may yet ask
_asked: dict[int, Request] = {}


def in_turns(job: Callable[[], T]) -> T:
    """Run a job in turns with others. Every launch waits until this job has asked or ended."""
    thread = threading.get_ident()
    try:
        _members.add(thread)
        with _TURN:
            return job()
    finally:
        _members.discard(thread)
        with _TURN:
            _CHANGE.notify_all()  # the others may have waited only for this one


def trained(train_all: TrainAll, order: Order) -> Tensor:
    """Wait until every member has asked, and return this order's part of the launch."""
    thread, answer = threading.get_ident(), Future[Tensor]()
    with _TURN:
        try:
            _asked[thread] = order, answer
            while not answer.done():
                if _members.copy() <= _asked.keys():
                    _launch(train_all)
                else:
                    _CHANGE.wait(1)  # a cancelled job may leave without a word
        finally:
            _asked.pop(thread, None)
    return answer.result()


def _launch(train_all: TrainAll) -> None:
    """Answer all the requests. If this raises, the next thread tries those that are left."""
    by_shape = defaultdict[object, dict[int, Request]](dict)
    for thread, request in _asked.items():
        adam, start = request[0].adam, request[0].start
        by_shape[adam.architecture, adam.centred, start.dtype, start.device][thread] = request
    try:
        for requests in by_shape.values():
            found = train_all([order for order, _ in requests.values()])
            for thread, thetas in zip(requests, found, strict=True):
                _asked.pop(thread)[1].set_result(thetas)
    finally:
        _CHANGE.notify_all()
