"""A window in which the user draws boxes."""

import time
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from sotkit import InputError
from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.frames import Pixels
from sotkit_harness.media.video import colour_of

if TYPE_CHECKING:
    import tkinter

_TITLE = "sotkit: drag a box around each target. Enter starts, Backspace undoes, Esc cancels."
_SCREEN_SHARE, _MOST_ZOOM = 0.85, 4
_SHORTEST_DRAG = 3  # screen pixels; less is a click
_ADVICE = "run this with `--grid frame.png` to save the frame with coordinates, then give `--box X,Y,W,H`"


def require_display() -> None:
    _open_window().destroy()


def select_boxes(pixels: Pixels) -> list[Floats]:
    window = _open_window()
    try:
        selection = _Selection(window, pixels)
        while not selection.is_over:  # `mainloop` would not hear Ctrl-C
            window.update()
            time.sleep(0.01)
    finally:
        window.destroy()
    if not selection.boxes:
        raise InputError("no box was drawn")
    return selection.boxes


def _open_window() -> "tkinter.Tk":
    try:
        import tkinter
    except ImportError:
        raise InputError(f"drawing a box needs Python's tkinter (on Debian, python3-tk); or {_ADVICE}") from None
    try:
        return tkinter.Tk()
    except tkinter.TclError:
        raise InputError(f"there is no display to draw a box on; {_ADVICE}") from None


class _Selection:
    def __init__(self, window: "tkinter.Tk", pixels: Pixels) -> None:
        import tkinter

        from PIL import ImageTk

        self.boxes: list[Floats] = []
        self.is_over = False
        image = Image.fromarray(pixels)
        room = _SCREEN_SHARE * np.array([window.winfo_screenwidth(), window.winfo_screenheight()])
        self._size = np.ceil(min(*(room / image.size), _MOST_ZOOM) * np.array(image.size)).astype(int)
        self._zoom, self._corner = np.tile(self._size / image.size, 2), np.zeros(2)
        width, height = self._size.tolist()
        self._photo = ImageTk.PhotoImage(image.resize((width, height)), master=window)  # Tk holds no reference
        self._canvas = tkinter.Canvas(window, width=width, height=height, highlightthickness=0, cursor="crosshair")
        self._canvas.create_image(0, 0, image=self._photo, anchor="nw")
        self._canvas.pack()

        window.title(_TITLE)
        window.resizable(False, False)
        window.protocol("WM_DELETE_WINDOW", self._cancel)
        self._canvas.bind("<ButtonPress-1>", self._press)
        self._canvas.bind("<B1-Motion>", lambda event: self._show([*self.boxes, self._dragged(event)]))
        self._canvas.bind("<ButtonRelease-1>", self._release)
        window.bind("<BackSpace>", self._undo)
        window.bind("<Escape>", self._cancel)
        for key in ("<Return>", "<KP_Enter>"):
            window.bind(key, self._accept)

    def _press(self, event: "tkinter.Event") -> None:
        self._canvas.focus_force()
        self._corner = np.array([event.x, event.y])

    def _dragged(self, event: "tkinter.Event") -> Floats:
        return boxes.enclose(np.clip([self._corner, [event.x, event.y]], 0, self._size)) / self._zoom

    def _release(self, event: "tkinter.Event") -> None:
        if ((box := self._dragged(event)) * self._zoom)[2:].min() >= _SHORTEST_DRAG:
            self.boxes.append(box)
        self._show(self.boxes)

    def _undo(self, _: object) -> None:
        del self.boxes[-1:]
        self._show(self.boxes)

    def _accept(self, _: object) -> None:
        self.is_over = True

    def _cancel(self, _: object = None) -> None:
        self.boxes, self.is_over = [], True

    def _show(self, drawn: list[Floats]) -> None:
        self._canvas.delete("box")
        for target, box in enumerate(drawn, 1):
            (x, y, w, h), colour = (box * self._zoom).tolist(), "#" + bytes(colour_of(target)).hex()
            self._canvas.create_rectangle(x, y, x + w, y + h, outline=colour, width=2, tags="box")
            self._canvas.create_text(x, y, text=str(target), fill=colour, anchor="sw", tags="box")
