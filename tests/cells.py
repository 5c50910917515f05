"""Runs a notebook without a kernel."""

import nbformat
from matplotlib import pyplot


def run_cells(path, **parameters):
    """Run a notebook in this process, which saves a kernel's imports, and return its variables."""
    variables = {}
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, variables)
        if "parameters" in cell.metadata.get("tags", ()):
            variables |= parameters
    pyplot.close("all")
    return variables
