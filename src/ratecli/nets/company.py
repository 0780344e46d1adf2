"""Gather the trainings that jobs ask for, so that those of one shape share a launch on a GPU.

Each job has a thread, and runs its own tuner as if it were alone. The threads take turns on the
host, since Python would otherwise hand its lock around at every operation of torch. A job gives up
its turn when it asks for a training, and the last to ask launches them all.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager

from torch import Tensor

from ratecli.nets.adam import Order

TrainAll = Callable[[Sequence[Order]], Sequence[Tensor]]
Request = tuple[Order, Future[Tensor]]

_TURN = threading.Condition()
_members: set[int] = set()  # the threads whose jobs may yet ask
_asked: dict[int, Request] = {}


@contextmanager
def membership() -> Iterator[None]:
    """Run a job in turns with others. No launch leaves without it."""
    thread = threading.get_ident()
    try:
        _members.add(thread)
        with _TURN:
            yield
    finally:
        _members.discard(thread)
        with _TURN:
            _TURN.notify_all()  # the others may have waited only for this one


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
                    _TURN.wait()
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
        _TURN.notify_all()
