"""The flags that describe a site's year, declared once."""

from typing import Annotated

import typer

Holidays = Annotated[
    str | None,
    typer.Option(
        metavar="REGION|FILE",
        help="Public holidays, which count as days off: a region such as GB-ENG, a file of dates, or none.",
        show_default=False,
    ),
]
Hemisphere = Annotated[
    str | None,
    typer.Option(
        metavar="north|south",
        help="Says when winter is. By default it follows --timezone or --holidays.",
        show_default=False,
    ),
]
