"""Turns a definition file into the reference and the options of `define`."""

import math
import os
import re
from typing import Any

from ._definition import CalledByInputs, TraceDefinition
from ._inputs import SweptInputs, Workloads


def reference_and_options(
    definition: TraceDefinition,
    workloads: str | os.PathLike[str] | None = None,
    most_elements: float = math.inf,
) -> tuple[CalledByInputs, dict[str, Any]]:
    inputs = (
        Workloads(definition, workloads, most_elements) if workloads else SweptInputs(definition)
    )
    name = re.sub(r"\W", "_", definition.name, flags=re.ASCII)[:64]
    reference = CalledByInputs(definition, definition.call_reference)
    return reference, {"inputs": inputs, "dims": inputs.dims, "name": name}
