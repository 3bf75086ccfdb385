import sys

if not sys.flags.safe_path:  # the working folder may be a store, holding a yaml.py from a pull
    del sys.path[0]

from memtool.cli import main

main()
