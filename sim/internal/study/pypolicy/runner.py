"""Runs the policy classes of a user's script for tiersim.

Each line from tiersim is a JSON array: a verb and its arguments. "load", "new",
"evict", "sync" and "close" are answered with a line of JSON, an object that has
"error" if anything went wrong. The other verbs only queue up behind those.
"""

from __future__ import annotations

import base64
import faulthandler
import inspect
import json
import operator
import os
import random
import re
import signal
import sys
import threading
import time
import traceback
import types
from collections.abc import Iterator
from collections.abc import Set as AbstractSet
from typing import Any, NamedTuple

MODULE = "tiersim_policy"
GREETING = b"\ntiersim runner ready\n"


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
    objects: list[int]
    misses: list[int]
    pass_number: int
    layer: int
    phase: str
    rows: list[Row]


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


class Script:
    def __init__(self, path: str, source: bytes) -> None:
        self.path = path
        self.code = compile(source, path, "exec", dont_inherit=True)
        self.may_draw = b"random" in source
        sys.argv = [path]
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))

    def classes(self) -> dict[str, type]:
        """Runs the script afresh, so that no two pools share its globals."""
        module = sys.modules[MODULE] = types.ModuleType(MODULE)
        module.__file__ = self.path
        exec(self.code, vars(module))  # noqa: S102
        return {
            name: value
            for name, value in vars(module).items()
            if isinstance(value, type)
            and value.__module__ == MODULE
            and name == value.__name__
            and not name.startswith("_")
            and callable(getattr(value, "use", None))
            and callable(getattr(value, "evict", None))
            and not inspect.isabstract(value)
        }


def parameters(policy: type) -> dict[str, inspect.Parameter]:
    return {
        name: parameter
        for name, parameter in inspect.signature(policy).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def describe_parameter(policy: type, parameter: inspect.Parameter) -> dict[str, str]:
    kind = type(parameter.default)
    if kind not in (bool, int, float, str):
        raise Mistake(
            f"parameter {parameter.name} of {policy.__name__} needs a default that is "
            "a float, int, bool or str; only the one called pool goes without"
        )
    if kind is int and parameter.annotation in (float, "float"):
        kind = float
    default = str(parameter.default)
    return {
        "name": parameter.name,
        "type": kind.__name__,
        "default": default.lower() if kind is bool else default,
    }


def describe(policy: type) -> dict[str, Any]:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_", "-", policy.__name__)
    needs = getattr(policy, "needs", ())
    return {
        "class": policy.__name__,
        "name": str(vars(policy).get("name", words.lower())),
        "summary": (policy.__doc__ or "").strip().partition("\n")[0],
        "params": [describe_parameter(policy, p) for name, p in parameters(policy).items() if name != "pool"],
        "needs": [needs] if isinstance(needs, str) else [str(column) for column in needs],
        "bypass": bool(getattr(policy, "bypass", False)),
    }


class Instance:
    """A policy, and the objects that its pool holds."""

    def __init__(self, policy: type, pool: Pool, args: dict[str, Any]) -> None:
        if "pool" in parameters(policy):
            args["pool"] = pool._replace(costs=list(pool.costs))
        self.policy = policy(**args)
        self.costs = pool.costs
        self.held: dict[int, None] = {}

    def use(
        self,
        objects: list[int],
        misses: list[int],
        number: int,
        layer: int,
        phase: str,
        rows: Any,
    ) -> None:
        for item in misses:
            self.held[item] = None
        rows = [Row(*(column or [] for column in row)) for row in rows] if rows else []
        if self.policy.use(Step(objects, misses, number, layer, phase, rows)):
            raise Mistake("use() returned something, but it cannot decline objects: set bypass = True and evict them")

    def add(self, item: int) -> None:
        if not hasattr(self.policy, "add"):
            raise Mistake("the class needs add(self, obj) to be used with prefetch, uploads or an exclusive pool")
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


def explain(error: BaseException) -> str:
    if isinstance(error, Mistake):
        return str(error)
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    return "Python raised an exception:\n" + "".join(traceback.format_exception(type(error), error, frames)).rstrip()


class Runner:
    def __init__(self) -> None:
        self.script: Script
        self.instances: dict[int, Instance] = {}
        # Each pool has its own state of the random module, so that results do not depend on what else is running.
        self.random_states: dict[int, Any] = {}
        self.drawing: int | None = None

    def switch_random(self, pool: int) -> None:
        if self.script.may_draw and pool != self.drawing:
            if self.drawing in self.instances:
                self.random_states[self.drawing] = random.getstate()
            if pool in self.random_states:
                random.setstate(self.random_states.pop(pool))
            self.drawing = pool

    def handle(self, verb: str, pool: int, *args: Any) -> dict[str, Any]:
        if verb == "load":
            self.script = Script(args[0], base64.b64decode(args[1] or ""))
            return {"classes": [describe(policy) for policy in self.script.classes().values()]}
        self.switch_random(pool)
        if verb == "new":
            name, arguments, floats, *shape = args
            setup = Pool(*shape)
            random.seed(setup.seed)
            # JSON does not tell 1.0 from 1.
            arguments.update({key: float(arguments[key]) for key in floats})
            self.instances[pool] = Instance(self.script.classes()[name], setup, arguments)
        elif verb == "close":
            del self.instances[pool]
        elif verb != "sync":
            return {"victims": getattr(self.instances[pool], verb)(*args)}
        return {}


def watch_parent(parent: int) -> None:
    """Ends a policy that is stuck, if tiersim was killed before it could."""
    while os.getppid() == parent:
        time.sleep(0.5)
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def main() -> None:
    # The protocol moves off the standard streams, so that print(), input() and C extensions cannot touch it.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    threading.Thread(target=watch_parent, args=(os.getppid(),), daemon=True).start()
    replies.write(GREETING)
    replies.flush()
    runner = Runner()
    reply: dict[str, Any] = {}
    for line in requests:
        request = json.loads(line.decode())
        if "error" not in reply:
            try:
                reply = runner.handle(*request)
            except BaseException as error:  # noqa: BLE001 - even sys.exit() is the script's fault
                reply = {"error": explain(error)}
                runner.instances.pop(request[1], None)
        if request[0] in ("load", "new", "evict", "sync", "close"):
            replies.write(json.dumps(reply).encode() + b"\n")
            replies.flush()
            reply = {}


if __name__ == "__main__":
    main()
