"""Changing a third party's attributes for a while, where it offers no other way in."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def patched(owner: object, **attributes: object) -> Iterator[None]:
    with ExitStack() as stack:
        for name, value in attributes.items():
            if name in vars(owner):
                stack.callback(setattr, owner, name, vars(owner)[name])
            else:
                stack.callback(delattr, owner, name)
            setattr(owner, name, value)
        yield
