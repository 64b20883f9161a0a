"""python -m eigenalign"""

import sys

from eigenalign.cli import main

sys.exit(main())
