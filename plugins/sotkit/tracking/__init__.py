"""The one loop that every tracker runs through, and its parts. Start reading at `loop.step`."""
