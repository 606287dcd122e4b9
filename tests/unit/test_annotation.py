import numpy as np

from sotkit import Frame
from sotkit_harness.media.video import Mark, annotate


def test_dashed_boxes_all_show_where_they_coincide():
    frame, marks = (
        Frame(np.zeros((200, 200, 3), np.uint8)),
        [Mark(name, np.array([90, 120, 60, 30])) for name in "abcd"],
    )
    solid, dashed = (annotate(frame, marks, dashed=flag)[100:] for flag in (False, True))
    assert [len(np.unique(picture[picture.any(axis=2)], axis=0)) for picture in (solid, dashed)] == [1, 4]
    np.testing.assert_array_equal(solid.any(axis=2), dashed.any(axis=2))
