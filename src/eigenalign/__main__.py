"""python -m eigenalign"""

import sys

from eigenalign.cli import main

if __name__ == "__main__":
    sys.exit(main())
