import sys

from cardhall.cli import main

if __name__ == "__main__":
    sys.exit(main())
