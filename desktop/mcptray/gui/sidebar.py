"""The way to every page. In a narrow window it shows only icons."""

from functools import partial

from PySide6.QtWidgets import QFrame

from mcptray.common.i18n import tr, tr_noop
from mcptray.gui.context import Context, Place
from mcptray.gui.theme import GAP, TIGHT, WIDE
from mcptray.gui.widgets.buttons import button
from mcptray.gui.widgets.layout import STRETCH, column, row
from mcptray.gui.widgets.text import Glyph, label, tooltip

# Each page's title and icon, in the order of their shortcuts.
PAGES = {
    "home": (tr_noop("Servers"), "server"),
    "clients": (tr_noop("Clients"), "grid"),
    "doctor": (tr_noop("Doctor"), "pulse"),
    "logs": (tr_noop("All logs"), "lines"),
    "history": (tr_noop("History"), "clock"),
    "preferences": (tr_noop("Preferences"), "sliders"),
    "secrets": (tr_noop("Secrets"), "key"),
}
NARROW = 52


class Sidebar(QFrame):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self.setProperty("panel", "sidebar")
        self._buttons = {
            page: button(tr(title), partial(context.navigated.emit, Place(page)), "nav", icon)
            for page, (title, icon) in PAGES.items()
        }
        for widget in self._buttons.values():
            widget.setCheckable(True)
        self._name = label("mcptray", "heading")
        brand = row(Glyph("app", size=22), (self._name, 1))
        brand.setContentsMargins(TIGHT + 2, WIDE, 0, WIDE)
        pages = dict(self._buttons)
        preferences = pages.pop("preferences")
        self.setLayout(column(brand, *pages.values(), STRETCH, preferences, spacing=2, margin=GAP))
        self._wide = max(164, self.fontMetrics().horizontalAdvance("x") * 23)
        self.set_narrow(False)

    def set_narrow(self, is_narrow: bool) -> None:
        self.setFixedWidth(NARROW if is_narrow else self._wide)
        self._name.setVisible(not is_narrow)
        for widget in self._buttons.values():
            widget.setText("" if is_narrow else f"  {widget.accessibleName()}")
            widget.setToolTip(tooltip(widget.accessibleName()) if is_narrow else "")

    def show_place(self, place: Place) -> None:
        for page, widget in self._buttons.items():
            widget.setChecked(page == ("home" if place.server else place.page))
