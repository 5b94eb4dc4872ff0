"""The top of a result's report, as HTML without scripts, for a notebook."""

import base64
from collections.abc import Iterable, Iterator

from cardiuq.core.result import Result
from cardiuq.report.blocks import Block, Choice, Row, Section
from cardiuq.report.page import page_of, template
from cardiuq.report.static import Plot, draw


def notebook_html(result: Result) -> str:
    page = page_of(result)
    first = [section for section in page.sections if section.blocks][:1]
    return template("notebook.html").render(
        page=page, verdict=result.verdict, shown=list(_first_shown(first)), png=_png
    )


def _first_shown(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Row | Section):
            yield from _first_shown(block.blocks)
        elif isinstance(block, Choice):
            yield from _first_shown(next(iter(block.options.values()), ()))
        else:
            yield block


def _png(plot: Plot) -> str:
    return base64.b64encode(draw(plot)._repr_png_()).decode()
