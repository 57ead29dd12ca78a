"""`python -m xla_prost`, the same as the `xla-prost` command."""

import sys

from xla_prost._cli import main

if __name__ == "__main__":
    sys.exit(main())
