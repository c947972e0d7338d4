"""Text that is longer than a label."""

import textwrap
from typing import Any


def draw_wrapped(layout: Any, text: str, width: int, icon: str) -> None:
    column = layout.column(align=True)
    for number, line in enumerate(textwrap.wrap(text, width)):
        column.label(text=line, icon="BLANK1" if number else icon, translate=False)
