"""What a user's classes are given, and a wrapper for each kind of class.

A wrapper has a method for each verb that tiersim sends to its kind. It passes the call on, and checks the answer.
"""

from __future__ import annotations

import contextlib
import math
import numbers
import operator
from collections.abc import Callable, Iterator
from collections.abc import Set as AbstractSet
from typing import Any, NamedTuple


class Mistake(Exception):
    """A fault in the script that a traceback would not explain."""


class Pool(NamedTuple):
    layers: list[int]
    per_layer: int
    budget: int
    costs: list[int]
    seed: int


class Row(NamedTuple):
    ids: list[int]
    weights: list[float]
    candidates: list[int]
    scores: list[float]
    predicted: list[int]


class Step(NamedTuple):
    # These are lists, or NumPy arrays for a class with priorities().
    objects: Any
    misses: Any
    pass_number: int
    layer: int
    phase: str
    rows: list[Row]


class Routing(NamedTuple):
    layer: int
    phase: str
    rows: list[Row]
    sequences: list[int]


class Miss(NamedTuple):
    id: int
    tokens: int
    rank: int
    share: float
    late: bool


class MissStep(NamedTuple):
    misses: list[Miss]
    layer: int
    phase: str
    rows: list[Row]
    top_k: int
    room: int
    # None in a run with no clock.
    time: Callable[[Any], float] | None


class Request(NamedTuple):
    # In seconds.
    time: float
    tokens: int
    session: int
    blocks: list[int]
    block_tokens: int


class Replica(NamedTuple):
    sent: int
    waiting: int
    running: int
    prompt_tokens: int
    cached_tokens: int


class Candidates(AbstractSet[int]):
    """The objects that may be evicted, first admitted first: a view, so that it costs nothing to make."""

    def __init__(self, held: dict[int, None], spared: set[int]) -> None:
        self._held, self._spared = held, spared

    def __contains__(self, item: object) -> bool:
        return item in self._held and item not in self._spared

    def __iter__(self) -> Iterator[int]:
        spared = self._spared
        return (item for item in self._held if item not in spared)

    def __len__(self) -> int:
        return len(self._held) - len(self._spared)

    @classmethod
    def _from_iterable(cls, items: Any) -> set[Any]:
        return set(items)


class Ids(list[int]):
    """An answer that is known to hold only plain ints."""


class Link:
    """What a wrapper can send to tiersim besides an answer."""

    def __init__(self, ask: Callable[[Any], Any]) -> None:
        self.ask = ask
        # These wait for the next reply, by instance.
        self.arrays: dict[int, bytes] = {}
        # This is None until a wrapper has imported it.
        self.numpy: Any = None


def rows_of(rows: list[list[Any]]) -> list[Row]:
    return [Row._make([column or [] for column in row]) for row in rows]


DECLINED = "use() returned something, but it cannot decline objects: set bypass = True and evict them"
LACKS_ADD = (
    "the class needs add(self, obj), to hear of an object that enters the pool with no call of use(). "
    "Prefetch and exclusive pools bring such objects, and so do uploads, which --miss split makes unless it is split:uploads=0"
)


class Instance:
    """An object of the user's class. A kind adds a method for each of its verbs."""

    # A class is of this kind if it has all the required methods, and is of no earlier kind of the same sort.
    sort = "policy"
    required: tuple[str, ...]
    # Whether its steps hold NumPy arrays in place of lists.
    takes_arrays = False

    def __init__(self, link: Link, number: int, policy: Any, pool: Pool, shown: Pool) -> None:
        self.link, self.number, self.policy = link, number, policy
        self.per_layer, self.costs, self.shown_costs = pool.per_layer, pool.costs, shown.costs
        self.rows: list[Row] = []
        self.start()

    def start(self) -> None:
        pass

    def set_rows(self, rows: list[list[Any]]) -> None:
        self.rows = rows_of(rows)

    def set_cost(self, item: int, cost: int) -> None:
        self.costs[item] = self.shown_costs[item] = cost

    def begin_sequence(self, seq: int) -> None:
        self.policy.begin_sequence(seq)
        self.changed()

    def changed(self) -> None:
        pass

    def ids_in(self, answer: Any, method: str) -> list[int]:
        try:
            ids = Ids(map(operator.index, answer.tolist() if hasattr(answer, "tolist") else answer))
        except TypeError:
            # A generator's own exception has a traceback to show.
            if isinstance(answer, Iterator):
                raise
            raise Mistake(f"{method}() returned {answer!r:.60}: return a list or an array of integer ids") from None
        if ids and not 0 <= min(ids) <= max(ids) < self.per_layer:
            raise Mistake(f"{method}() returned {ids!r:.100}, but the ids of a layer run from 0 to {self.per_layer - 1}")
        return ids

    def use(self, step: Step) -> None:
        raise NotImplementedError


class Evicting(Instance):
    """A policy that names its victims, and the objects that its pool holds."""

    required = ("use", "evict")

    def start(self) -> None:
        self.held: dict[int, None] = {}

    def use(self, step: Step) -> None:
        for item in step.misses:
            self.held[item] = None
        if self.policy.use(step):
            raise Mistake(DECLINED)

    def add(self, item: int) -> None:
        if not hasattr(self.policy, "add"):
            raise Mistake(LACKS_ADD)
        self.held[item] = None
        self.policy.add(item)

    def remove(self, item: int) -> None:
        del self.held[item]
        if hasattr(self.policy, "remove"):
            self.policy.remove(item)

    def resize(self, budget: int) -> None:
        if hasattr(self.policy, "resize"):
            self.policy.resize(budget)

    def evict(self, excess: int, spared: list[int]) -> list[int]:
        candidates = Candidates(self.held, set(spared))
        victims = []
        while excess > 0 and len(self.held) > len(spared):
            victim = self.check(self.policy.evict(candidates), candidates)
            del self.held[victim]
            excess -= self.costs[victim]
            victims.append(victim)
        return victims

    def check(self, answer: Any, candidates: Candidates) -> int:
        try:
            victim = operator.index(answer)
        except TypeError:
            raise Mistake(f"evict() returned {answer!r:.60}, which is not an object: return one of candidates") from None
        if victim not in candidates:
            why = "the running step or a prefetch needs" if victim in self.held else "is not in the pool"
            raise Mistake(f"evict() returned object {victim}, which {why}: return one of candidates")
        return victim


class Ranking(Instance):
    """A policy that gives each object a priority. tiersim finds the victims."""

    required = ("use", "priorities")
    takes_arrays = True

    def start(self) -> None:
        import numpy  # noqa: PLC0415 - no other kind needs a package

        self.link.numpy = numpy
        self.array, self.real = numpy.asarray, numpy.dtype(numpy.float64)
        self.shape = (len(self.costs),)
        self.evict_first = getattr(type(self.policy), "evict_first", False)
        self.changed()

    def use(self, step: Step) -> None:
        if self.policy.use(step) is not None:
            raise Mistake(DECLINED)
        if self.evict_first:
            self.publish()

    def add(self, item: int) -> None:
        self.policy.add(item)
        self.changed()

    def remove(self, item: int) -> None:
        self.policy.remove(item)
        self.changed()

    def resize(self, budget: int) -> None:
        self.policy.resize(budget)
        self.changed()

    def changed(self) -> None:
        if self.evict_first:
            self.publish()

    def publish(self) -> None:
        answer = self.policy.priorities()
        try:
            priorities = self.array(answer, self.real)
        except (TypeError, ValueError) as error:
            raise Mistake(f"priorities() must return an array of numbers: {error}") from None
        if priorities.shape != self.shape:
            found = f"an array of shape {priorities.shape}" if priorities.ndim else f"{answer!r:.60}"
            raise Mistake(f"priorities() returned {found}: return a number for each of the {len(self.costs)} objects, as in pool.costs")
        self.link.arrays[self.number] = priorities.tobytes()


class Routes(Instance):
    """A routing rule."""

    sort, required = "routing rule", ("route",)

    def route(self, layer: int, row: list[Any], resident: list[int]) -> list[int]:
        (given,) = rows_of([row])
        most = len(given.ids)
        chosen = self.ids_in(self.policy.route(layer, given, set(resident)), "route")
        if len(chosen) > most or len(set(chosen)) < len(chosen):
            raise Mistake(f"route() returned {chosen!r:.100}: return at most {most} different experts")
        return chosen


class Guessing(Instance):
    """A prefetcher."""

    sort, required = "prefetcher", ("guess",)

    def watch(self, layer: int, phase: str, rows: list[list[Any]], sequences: list[int]) -> None:
        self.policy.watch(Routing(layer, phase, rows_of(rows), sequences))

    def guess(self, layer: int, rows: list[list[Any]], resident: list[int]) -> list[int]:
        return self.ids_in(self.policy.guess(layer, rows_of(rows), set(resident)), "guess")

    def observe(self, layer: int, chosen: list[Any]) -> None:
        self.policy.observe(layer, [ids or [] for ids in chosen])


class Deciding(Instance):
    """A miss action."""

    sort, required = "miss action", ("decide",)

    def start(self) -> None:
        self.allowed = {"fetch", "skip", "host", "defer"} if getattr(type(self.policy), "uses_host", False) else {"fetch", "skip"}
        # The number of misses, while decide() runs.
        self.misses = 0

    def decide(self, misses: list[Any], layer: int, phase: str, rows: list[Any], top_k: int, room: int, timed: bool) -> list[Any]:
        given = [Miss(expert, tokens, rank, float(share), late) for expert, tokens, rank, share, late in misses]
        self.misses = len(misses)
        step = MissStep(given, layer, phase, rows_of(rows), top_k, room, self.time if timed else None)
        actions = self.actions_in(self.policy.decide(step), "decide() returned")
        self.misses = 0
        return actions

    def time(self, actions: Any) -> float:
        if not self.misses:
            raise Mistake("step.time() was called after decide() had returned")
        return float(self.link.ask(self.actions_in(actions, "step.time() was given")))

    def actions_in(self, answer: Any, source: str) -> list[Any]:
        try:
            actions = [] if isinstance(answer, str) else list(answer)
        except TypeError:
            actions = []
        if len(actions) != self.misses:
            raise Mistake(f"{source} {answer!r:.60}: give a list with an action for each of step.misses, here {self.misses}")
        return [action if isinstance(action, str) and action in self.allowed else bits_in(action, source) for action in actions]


def bits_in(action: Any, source: str) -> float:
    if isinstance(action, numbers.Real) and not isinstance(action, bool) and 0 < float(action) < math.inf:
        return float(action)
    if isinstance(action, str) and action in ("host", "defer"):
        raise Mistake(f"{source} the action {action!r}: give the class uses_host = True")
    raise Mistake(f'{source} the action {action!r:.60}: give "fetch", "host", "defer", "skip", or the bits of a smaller variant')


class Picking(Instance):
    """A router of a fleet's requests."""

    sort, required = "router of requests", ("pick",)

    def pick(self, time: float, tokens: int, session: int, blocks: list[int] | None, block_tokens: int, replicas: list[Any]) -> int:
        request = Request(float(time), tokens, session, blocks or [], block_tokens)
        answer = self.policy.pick(request, [Replica._make(replica) for replica in replicas])
        with contextlib.suppress(TypeError):
            if 0 <= (place := operator.index(answer)) < len(replicas):
                return int(place)
        shown = "a replica itself" if isinstance(answer, Replica) else f"{answer!r:.60}"
        raise Mistake(f"pick() returned {shown}: return a place in replicas, an integer from 0 to {len(replicas) - 1}")


KINDS: dict[str, type[Instance]] = {
    "evict": Evicting,
    "priorities": Ranking,
    "route": Routes,
    "guess": Guessing,
    "decide": Deciding,
    "pick": Picking,
}
