"""`python -m tracemix`."""

import sys

from tracemix.cli import main

sys.exit(main())
