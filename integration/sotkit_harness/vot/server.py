"""The TraX server that vot-toolkit starts: `python -m sotkit_harness.vot.server`."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import sotkit

TRACKER_VARIABLE = "SOTKIT_TRACKER"
SETTINGS_VARIABLE = "SOTKIT_SETTINGS"


@contextmanager
def _private_pipe() -> Iterator[None]:
    """Stdout and stderr share the protocol's pipe, which one unfinished line stalls: silence them meanwhile."""
    kept = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    if "TRAX_SOCKET" not in os.environ:
        os.environ["TRAX_OUT"] = str(os.dup(1))
    with open(os.devnull, "w") as nowhere:
        for descriptor in kept:
            os.dup2(nowhere.fileno(), descriptor)
    try:
        yield
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        for descriptor, copy in kept.items():
            os.dup2(copy, descriptor)


def serve(tracker: sotkit.Tracker) -> None:
    import trax

    with trax.Server([trax.Region.RECTANGLE], [trax.Image.PATH], tracker_name=tracker.name) as server:
        while (request := server.wait()).type not in (trax.TraxStatus.QUIT, trax.TraxStatus.ERROR):
            path = request.image["color"].path()
            if request.type == trax.TraxStatus.INITIALIZE:
                box, properties = request.objects[0][0].bounds(), {}  # a confidence here would be scored
                tracker.init(path, box)
            else:
                box = tracker.update(path)
                properties = {"confidence": tracker.score}
            server.status([(trax.Rectangle.create(*map(float, box)), properties)])


def main() -> None:
    try:
        with _private_pipe():
            # The toolkit's timeout starts only once the server exists, so the tracker is loaded first.
            serve(sotkit.create(os.environ[TRACKER_VARIABLE], **json.loads(os.environ.get(SETTINGS_VARIABLE, "{}"))))
    except sotkit.InputError as error:
        sys.exit(f"sotkit: error: {error}")


if __name__ == "__main__":
    main()
