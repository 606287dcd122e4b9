"""The lock under which trackers and their networks are built.

Importing the runtimes, exporting a graph and filtering warnings all use state of the whole process.
"""

import threading

BUILDING = threading.RLock()
