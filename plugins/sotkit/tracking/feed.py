"""Where the images of a video become frames."""

from sotkit.core.boxes import Size
from sotkit.core.errors import InputError
from sotkit.core.frames import Frame, ImageLike


class Feed:
    """One per video: `init` makes a new one, and the trackers of a group share theirs."""

    def __init__(self) -> None:
        self._size: Size | None = None

    def take(self, image: ImageLike) -> Frame:
        """The first frame or a later one. A frame that is refused changes nothing."""
        frame = Frame(image)
        self._size = self._size or frame.size
        if frame.size != self._size:
            raise InputError("the frame size changed from {}x{} to {}x{}".format(*self._size, *frame.size))
        return frame
