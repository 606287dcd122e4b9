"""The way of a frame, for every tracker. Each phase takes all targets, so a single target is a group of one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sotkit.core import masks
from sotkit.core.boxes import Floats
from sotkit.core.frames import Frame
from sotkit.core.masks import Mask
from sotkit.tracking.controller import Controller
from sotkit.tracking.expert import Correction, Estimate, Expert, Query
from sotkit.tracking.pursuit import Pursuit
from sotkit.tracking.refinement import Refinement
from sotkit.tracking.turn import Turn


@dataclass(eq=False)
class Target:
    """All that the loop keeps of a target from frame to frame. It is plain data, which can be copied and pickled."""

    expert: Expert  # as a whole: of a DTNet, the DTNet
    controller: Controller
    pursuit: Pursuit
    refinement: Refinement | None
    shape: masks.Shape | None  # the last mask, if masks are given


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
    # With `refine`, a second network takes a close look at the candidate: it places the edges, and checks who it is.
    refine(frame, turns)
    # Decide whether the target is held, lost, or found again but not yet trusted, and extend its path.
    judge(frame, turns)
    # Experts, pursuit and refiner learn from answers that are trusted.
    learn(frame, turns)
    return [conclude(frame, target, turn) for target, turn in turns.items()]


def correct(frame: Frame, target: Target, box: Floats, mask: Mask | None) -> Mask | None:
    """Put a target where it is known to be, and learn from that. Returns its mask there, if masks are given."""
    given = Correction(box, mask, target.pursuit.share_of(box))
    target.pursuit.believe(frame, given)
    target.expert.resume(frame, box.copy())
    found = target.expert.believe(frame, given)
    mask = found if mask is None else mask
    if refinement := target.refinement:
        refinement.believe(frame, box, mask, given.share)
        if refinement.gives_masks and mask is None:
            mask = refinement.mask_at(frame, box)
    if target.shape is None:
        return None
    if mask is None:
        return target.shape.placed(box, frame.size)
    target.shape = masks.Shape(mask, box)
    return mask


def move(frame: Frame, target: Target, box: Floats) -> None:
    """Let the search go on from a box that may be right, without learning from it."""
    target.pursuit.resume(frame, box)
    target.expert.resume(frame, box.copy())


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


def refine(frame: Frame, turns: Turns) -> None:
    wanted = [
        (target.refinement, turn)
        for target, turn in turns.items()
        if target.refinement
        and (target.controller.is_worth_refining() or (target.refinement.gives_masks and turn.candidate.mask is None))
    ]
    if wanted:
        Refinement.refine(frame, wanted)
    for target, turn in turns.items():
        if turn.close_look:
            target.controller.review(turn.close_look)


def judge(frame: Frame, turns: Turns) -> None:
    for target, turn in turns.items():
        turn.answer = target.pursuit.judge(frame, turn)


def learn(frame: Frame, turns: Turns) -> None:
    for target, turn in turns.items():
        if not (turn.answer.lost or turn.answer.provisional):
            target.pursuit.learn(frame, turn)
            target.controller.teach(frame, turn.answer)
            if target.refinement and turn.close_look:
                target.refinement.learn(turn.close_look)


def conclude(frame: Frame, target: Target, turn: Turn) -> Estimate:
    """The answer as the user gets it: with the refiner's word on it, and with a mask if masks are given."""
    answer = target.refinement.conclude(frame, turn) if target.refinement else turn.answer
    if target.shape is None:
        return answer
    if answer.lost:
        return replace(answer, mask=masks.empty(frame.size))
    if answer.mask is None:  # nobody has given one for this frame, so the last one moves with the box
        return replace(answer, mask=target.shape.placed(answer.box, frame.size))
    target.shape = masks.Shape(answer.mask, answer.box)
    return answer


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
