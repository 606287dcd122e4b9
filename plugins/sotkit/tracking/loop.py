"""The way of a frame, for every tracker. Each phase takes all targets, so a single target is a group of one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sotkit.core import masks
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.masks import Mask
from sotkit.tracking.controller import Controller
from sotkit.tracking.expert import Correction, Estimate, Expert, Query
from sotkit.tracking.pursuit import Pursuit
from sotkit.tracking.turn import Turn


class Target:
    """All that the loop keeps of a target from frame to frame. It is plain data, which can be copied and pickled."""

    def __init__(
        self, expert: Expert, controller: Controller, pursuit: Pursuit, box: Floats, mask: Mask | None
    ) -> None:
        self.expert = expert  # as a whole: of a DTNet, the DTNet
        self.controller, self.pursuit = controller, pursuit
        self.shape = None if mask is None else masks.Shape(mask, box)  # the last mask, if masks are given


Turns = dict[Target, Turn]


def step(frame: Frame, targets: Sequence[Target]) -> list[Estimate]:
    """Each target's answer for the next frame."""
    turns = {target: Turn() for target in targets}
    # Predict each target's box from the camera's motion and its own.
    expect(frame, turns)
    # An expert searches about that box. In a DTNet the switch picks it, and may hand the frame on to a stronger one.
    look(frame, turns)
    # If its score is doubtful, the same expert searches a further region or two.
    look_elsewhere(frame, turns)
    # The nearby estimate stays the candidate, unless another beats it clearly.
    choose(frame, turns)
    # Decide whether the target is held, lost, or found again but not yet trusted, and extend its path.
    judge(frame, turns)
    # Experts and the pursuit learn from answers that are trusted.
    learn(frame, turns)
    return [turn.answer for turn in turns.values()]


def correct(frame: Frame, target: Target, box: Floats, mask: Mask | None) -> Mask | None:
    """Put a target where it is known to be, and learn from that. Returns its mask there, if masks are given."""
    given = Correction(box, mask, target.pursuit.share_of(box))
    target.pursuit.believe(frame, given)
    target.expert.resume(frame, box.copy())
    found = target.expert.believe(frame, given)
    if target.shape is None:
        return None
    if (mask := found if mask is None else mask) is None:
        return target.shape.placed(box, frame.size)
    target.shape = masks.Shape(mask, box)
    return mask


def expect(frame: Frame, turns: Turns) -> None:
    for target, turn in turns.items():
        target.pursuit.expect(frame, turn)


def look(frame: Frame, turns: Turns) -> None:
    queries = [
        [Query(target.controller.choose(target.pursuit.confidence), turn.expected, turn.attempt)]
        for target, turn in turns.items()
    ]
    firsts = _run_queries(frame, queries)
    queries = [
        [Query(expert, turn.expected) for expert in target.controller.second_opinions(first)]
        for (target, turn), [first] in zip(turns.items(), firsts, strict=True)
    ]
    for (target, turn), first, more in zip(turns.items(), firsts, _run_queries(frame, queries), strict=True):
        turn.nearby = target.controller.settle(frame, turn.expected, first + more)
        turn.expert = target.controller.expert
        turn.candidate = target.pursuit.weigh_nearby(frame, turn)


def look_elsewhere(frame: Frame, turns: Turns) -> None:
    queries = []
    for target, turn in turns.items():
        may_search = target.controller.decide_on_search(turn.nearby.score, target.pursuit.confidence)
        places = target.pursuit.other_places(frame, turn) if may_search else ()
        queries.append([Query(turn.expert, place) for place in places])
    for turn, estimates in zip(turns.values(), _run_queries(frame, queries), strict=True):
        turn.distant = estimates


def choose(frame: Frame, turns: Turns) -> None:
    for target, turn in turns.items():
        if challenger := target.pursuit.challenger(frame, turn):
            turn.candidate, turn.is_new = challenger, True


def judge(frame: Frame, turns: Turns) -> None:
    for target, turn in turns.items():
        answer = target.pursuit.judge(frame, turn)
        if target.shape is None:
            turn.answer = answer
        elif answer.lost:
            turn.answer = replace(answer, mask=masks.empty(frame.size))
        elif answer.mask is None:  # the frame's expert gives none, so the last one moves with the box
            turn.answer = replace(answer, mask=target.shape.placed(answer.box, frame.size))
        else:
            turn.answer, target.shape = answer, masks.Shape(answer.mask, answer.box)


def learn(frame: Frame, turns: Turns) -> None:
    for target, turn in turns.items():
        if not (turn.answer.lost or turn.answer.provisional):
            target.pursuit.learn(frame, turn)
            target.controller.teach(frame, turn.answer)


def _run_queries(frame: Frame, queries: Sequence[Sequence[Query]]) -> list[list[Estimate]]:
    """The estimates for each target's queries. Alike experts prepare a batch, with at most one query per target."""
    if len(queries) > 1:
        batches = defaultdict(list)
        for of_target in queries:
            for rank, query in enumerate(of_target):
                batches[query.expert.name, rank].append(query)
        for batch in batches.values():
            batch[0].expert.prepare(frame, batch)
    return [[query.run(frame) for query in of_target] for of_target in queries]
