"""Filling in a template to make one HTML file, which has no script and loads nothing else."""

import base64
from typing import TYPE_CHECKING

from ir_lm.errors import require
from ir_lm.evaluation.reports import plots
from ir_lm.formats.io.output import replacing
from ir_lm.formats.io.sources import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_page(template: str, path: PathLike, **values: object) -> None:
    """Write the page that a file in `templates/` makes of the values, which are escaped."""
    jinja = require("jinja2", "plot")
    environment = jinja.Environment(
        loader=jinja.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    page = environment.get_template(template).render(values)
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def image(figure: "Figure") -> str:
    """A figure as the source of an `img`."""
    return f"data:image/svg+xml;base64,{base64.b64encode(plots.render(figure, 'svg')).decode()}"
