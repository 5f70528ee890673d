"""Fitted parts: the recent ones in memory, and all that there is room for on disk."""

from collections import OrderedDict
from dataclasses import replace

import cloudpickle

from tailwise.parts.disk_cache import DiskCache
from tailwise.parts.part import Part, Result
from tailwise.runtime.graph import Node


class Cache:
    """`memory` is the most bytes to hold. With neither that nor a `disk_cache`, nothing is measured or dropped."""

    def __init__(self, memory: int | None = None, disk_cache: DiskCache | None = None) -> None:
        self.held = 0
        self.disk_cache, self._memory = disk_cache, memory
        self._recent: OrderedDict[Part, tuple[Result, int]] = OrderedDict()
        self._encodings: dict[tuple[object, ...], Node] = {}

    def get(self, part: Part) -> Result | None:
        if part in self._recent:
            self._recent.move_to_end(part)
        elif self.disk_cache is not None and (found := self.disk_cache.get(part)) is not None:
            self._hold(part, *found)
        else:
            return None
        return self._recent[part][0]

    def put(self, part: Part, result: Result) -> None:
        try:
            pickled = b"" if self._memory is None and self.disk_cache is None else cloudpickle.dumps(result)
        except Exception:  # a user's estimator that was fitted in this process can hold anything
            pickled = b""
        if self.disk_cache is not None and pickled and not result.is_cut_short:
            self.disk_cache.put(part, pickled)
        self._hold(part, result, len(pickled))

    def _hold(self, part: Part, result: Result, size: int) -> None:
        if result.model is not None:
            key = part.fold, part.learner.view, part.learner.max_rows, type(result.model.inputs[0])
            # Each result brings its own copy of the fold's encoding. One is enough, and is then computed once.
            encoding = self._encodings.setdefault(key, result.model.inputs[0])
            result = replace(result, model=replace(result.model, inputs=(encoding,)))
        self._recent[part] = result, size
        self.held += size
        while self._memory is not None and self.held > self._memory and len(self._recent) > 1:
            self.held -= self._recent.popitem(last=False)[1][1]
