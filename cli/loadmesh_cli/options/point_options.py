"""The flags that say what the points are, which `cluster` and `compare` share."""

from typing import Annotated

import typer

By = Annotated[
    str | None,
    typer.Option(
        metavar="customer|day|row",
        help="The points: customers (the default), meter-days, or the rows of a table of customers.",
        show_default=False,
    ),
]
Level = Annotated[
    str | None,
    typer.Option(
        metavar="relative|absolute|ignore",
        help="With --by day: keep a day's level against its meter's full day (the default), in kW, or not at all.",
        show_default=False,
    ),
]
Use = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Of a table, take only this column. Repeatable.", show_default=False),
]
