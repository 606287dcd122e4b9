"""`python -m sotkit_harness` is the `sotkit` command."""

import sys

from sotkit_harness.cli import main

sys.exit(main())
