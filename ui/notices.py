"""Messages that must be seen, from places where no operator is running to report them."""

from typing import Any

import bpy

from .text import draw_wrapped


def announce(title: str, messages: list[str]) -> None:
    """Print them, and pop them up once Blender is next idle."""

    def draw(menu: Any, context: Any) -> None:
        for message in messages:
            draw_wrapped(menu.layout, message, 90, "DOT")

    def pop_up() -> None:
        context: Any = bpy.context
        with context.temp_override(window=context.window_manager.windows[0]):
            context.window_manager.popup_menu(draw, title=title, icon="ERROR")

    print(f"{title}:", *messages)
    if not bpy.app.background:
        bpy.app.timers.register(pop_up, first_interval=0.1, persistent=True)
