import argparse
import importlib
import sys

from .._core import Error, Task
from .._engine import run
from .._flags import add_verify_flags, options_of, verify_flags
from .._frameworks import named


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m kernelgate.audit",
        usage="%(prog)s {torch,paddle} [CASEFILE...] [FLAG...]",
        description="Checks a framework's CPU operators against the references.",
        epilog="The files, the flags and the exit status are those of `kernelgate verify`.",
        allow_abbrev=False,
    )
    parser.add_argument("framework", choices=["torch", "paddle"], type=str.lower)
    add_verify_flags(parser)
    given = parser.parse_intermixed_args()
    name = given.framework
    try:
        print(name, named(name).module.__version__, flush=True)
        results = run(
            Task.verify,
            options_of(given),
            {name: importlib.import_module(f"._{name}", __package__).KERNELS},
            lambda repeating: f"{parser.prog} {name} {verify_flags(repeating)}",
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
