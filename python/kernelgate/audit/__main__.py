import argparse
import importlib
import shlex
import sys

from .._core import Error
from .._frameworks import named
from .._gate import perform


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m kernelgate.audit",
        usage="%(prog)s {torch,paddle} [CASEFILE...] [FLAG...]",
        description="Checks a framework's CPU operators against the references.",
        epilog="The files, the flags and the exit status are those of `kernelgate verify`.",
        allow_abbrev=False,
    )
    parser.add_argument("framework", choices=["torch", "paddle"], type=str.lower)
    given, flags = parser.parse_known_args()
    name = given.framework
    try:
        print(name, named(name).module.__version__, flush=True)
        results = perform(
            ["verify", *flags],
            {name: importlib.import_module(f"._{name}", __package__).KERNELS},
            lambda replay: f"{parser.prog} {shlex.join([name, *replay])}",
        )
    except Error as error:
        print(f"kernelgate: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("kernelgate: interrupted", file=sys.stderr)
        return 130
    print(results)
    return 0 if results else 1


if __name__ == "__main__":
    sys.exit(main())
