"""Two policies to start from. Run them with:

tiersim run --policy-script my_policies.py --policy lru,my-lru,decayed-lfu:decay=0.95
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Set as AbstractSet
from typing import Any


class MyLRU:
    """evicts the least recently used, as the built-in lru does"""

    def __init__(self) -> None:
        self.order: OrderedDict[int, None] = OrderedDict()

    def use(self, step: Any) -> None:
        for obj in step.objects:
            self.add(obj)

    def evict(self, candidates: AbstractSet[int]) -> int:
        victim = next(obj for obj in self.order if obj in candidates)
        self.remove(victim)
        return victim

    def add(self, obj: int) -> None:
        self.order[obj] = None
        self.order.move_to_end(obj)

    def remove(self, obj: int) -> None:
        del self.order[obj]


class DecayedLFU:
    """evicts the fewest uses, each fading by decay a pass; at decay=1 it is the built-in lfu"""

    def __init__(self, pool: Any, decay: float = 0.9) -> None:
        self.decay = decay
        self.count = [0.0] * len(pool.costs)
        self.counted_in = [0] * len(pool.costs)
        self.last_use = [0] * len(pool.costs)
        self.pass_number = self.clock = 0

    def use(self, step: Any) -> None:
        self.pass_number = step.pass_number
        for obj in step.objects:
            self.count[obj] = self.faded(obj) + 1
            self.counted_in[obj] = self.pass_number
            self.add(obj)

    def evict(self, candidates: AbstractSet[int]) -> int:
        return min(candidates, key=lambda obj: (self.faded(obj), self.last_use[obj]))

    def add(self, obj: int) -> None:
        self.clock += 1
        self.last_use[obj] = self.clock

    def faded(self, obj: int) -> float:
        return self.count[obj] * self.decay ** (self.pass_number - self.counted_in[obj])
