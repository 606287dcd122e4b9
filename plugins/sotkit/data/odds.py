"""How often each thing happens to a training pair or clip."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Odds:
    """Probabilities, each among the cases to which it can apply. The defaults are those of search crops."""

    # Decided once for both views.
    absent: float = 0.15  # the second view does not show the target
    part: float = 0.2  # the target is a part of a large object in a still
    pasted_still: float = 0.7  # an object with a mask gets a foreign background
    pasted_video: float = 0.3
    in_sky: float = 0.12  # a pasted one is small and far, before a nearly empty background
    any_angle: float = 0.2  # a pasted one is turned freely
    mirrored: float = 0.5
    loose: float = 0.1  # its box has a margin
    loose_in_sky: float = 0.6
    coarse: float = 0.25  # it is recorded with few pixels
    coarse_in_sky: float = 0.8
    coarse_sides: tuple[int, int] = (8, 32)  # the range of its mean side then
    lookalike: float = 0.2  # an object from the next still joins it
    lookalike_pasted: float = 0.5

    # The pose in each view.
    far_from_centre: float = 0.6
    wrong_size: float = 0.15  # as after an occlusion; the network must be able to correct that
    strong_turn: float = 0.15
    strong_stretch: float = 0.25
    flipped: float = 0.15
    bent_still: float = 0.5
    bent_video: float = 0.15

    # The surroundings in each view.
    same_background: float = 0.6  # a pasted target stays before the pair's own
    backdrop_beyond_image: float = 0.65  # an image that the target fills is continued by another
    at_edge: float = 0.15  # the frame ends near the target or within it
    stranger: float = 0.15  # some other object is a distractor
    stranger_pasted: float = 0.7
    twin: float = 0.2  # a repainted copy of the target is one
    twin_pasted: float = 0.45
    first_occluded: float = 0.1
    second_occluded: float = 0.4
    occluded_by_object: float = 0.55
    occluded_by_pole: float = 0.25  # otherwise; the rest get a patch of texture
    replaced: float = 0.35  # an absent target that is not pasted gives way to another object
    moved_away: float = 0.5  # otherwise; the rest are covered

    # The camera in each view.
    shaded: float = 0.2
    strong_relighting: float = 0.25
    light_change: float = 1.0  # a factor on all changes of light
    motion_blur: float = 0.15
    defocus: float = 0.1
    other_resolution: float = 0.04  # the target has come much nearer, or gone far away


@dataclass(frozen=True)
class CloseUpOdds(Odds):
    replaced_pasted: float = 0.6  # another object takes the place of an absent target that is pasted
    replaced_by_twin: float = 0.2
    error_factors: tuple[float, ...] = (0.4, 1, 2, 3.2)  # on the usual error of a rough box
    error_chances: tuple[float, ...] = (0.22, 0.48, 0.22, 0.08)


SEARCH_ODDS = Odds()
CLOSE_UP_ODDS = CloseUpOdds(
    # Pasted edges are easier than real ones.
    pasted_still=0.45,
    pasted_video=0.15,
    loose=0.15,
    # An edge that cannot be seen teaches little.
    first_occluded=0.06,
    second_occluded=0.25,
    coarse=0.15,
    coarse_sides=(12, 40),
    light_change=0.7,
)


@dataclass(frozen=True)
class ClipOdds:
    video_weight: float = 2.0  # moving stills flatter template matching: their targets never truly change
    part: float = 0.0  # the target is a part of a large object in a still
    tiny: float = 0.0  # the target in a still is shown at a third of the usual size


CLIP_ODDS = ClipOdds()
