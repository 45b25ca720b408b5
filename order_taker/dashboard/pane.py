"""A scrolling box of lines. They are styled text and never markup, so nothing in them can be obeyed."""

from collections.abc import Sequence

from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip


class Pane(ScrollView, can_focus=False):
    class Resized(Message):
        pass

    class Clicked(Message):
        def __init__(self, pane: "Pane", line: int) -> None:
            super().__init__()
            self.pane, self.line = pane, line

    lines: Sequence[Text] = ()

    @property
    def room(self) -> int:
        return max(10, self.scrollable_content_region.width)

    def show(self, lines: Sequence[Text]) -> None:
        if lines != self.lines:
            self.lines, self.virtual_size = lines, Size(0, len(lines))
            self.refresh()

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        line = self.lines[index] if index < len(self.lines) else Text()
        strip = Strip(Text.assemble(line).render(self.app.console)).apply_style(self.rich_style)
        return strip.adjust_cell_length(self.size.width, self.rich_style)

    def on_resize(self) -> None:
        self.post_message(self.Resized())

    def on_click(self, event: events.Click) -> None:
        if where := event.get_content_offset(self):
            self.post_message(self.Clicked(self, where.y + self.scroll_offset.y))
