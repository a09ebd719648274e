"""`python -m unskip`."""

import sys

from unskip.cli import main

sys.exit(main())
