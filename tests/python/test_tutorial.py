import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_tutorial_prints_what_it_shows():
    source = Path("mine.c")
    statuses = []
    text = (ROOT / "docs/tutorial.md").read_text()
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        lines = block.splitlines(keepends=True)
        if kind == "c":
            source.write_text(block)
        elif kind == "diff":
            before = "".join(line[1:] for line in lines if line[0] != "+")
            after = "".join(line[1:] for line in lines if line[0] != "-")
            source.write_text(source.read_text().replace(before, after))
        elif kind == "console":
            done = subprocess.run(
                "".join(line[2:] for line in lines if line.startswith("$ ")),
                shell=True,
                env=os.environ | {"KG": str(ROOT)},
                capture_output=True,
                text=True,
            )
            # A wheel that carries its libraries starts the program by its whole path.
            printed = re.sub(r"/\S*/bin/kernelgate", "kernelgate", done.stdout)
            assert printed == "".join(line for line in lines if not line.startswith("$ "))
            statuses.append(done.returncode)
    assert statuses == [1, 0]
