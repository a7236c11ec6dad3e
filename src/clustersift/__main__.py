"""`python -m clustersift`."""

import sys

from clustersift.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
