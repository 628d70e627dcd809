"""The whole set-up: its profiles, and moving it to another computer."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from mcptray.clients.editing.plan import Plan
from mcptray.common.atomic import write_atomically
from mcptray.common.i18n import tr
from mcptray.gui.applying import apply_plans
from mcptray.gui.context import Context, Notice
from mcptray.gui.everywhere import add_item
from mcptray.gui.roster import Roster
from mcptray.gui.widgets.buttons import button, text_box
from mcptray.gui.widgets.dialogs import confirm, pick_path
from mcptray.gui.widgets.text import without_mnemonic
from mcptray.service.profiles import Profile
from mcptray.service.servers import Inventory


def add_profiles(menu: QMenu, context: Context, files: Inventory) -> None:
    current = files.current_profiles
    for name in files.profiles:
        add_item(menu, without_mnemonic(name), partial(context.profile_requested.emit, name))
        menu.actions()[-1].setCheckable(True)
        menu.actions()[-1].setChecked(name in current)


def use_profile(context: Context, window: QWidget, name: str) -> None:
    def apply(planned: tuple[list[Plan], list[str]]) -> None:
        plans, warnings = planned
        if warnings and not plans:
            context.notify("\n".join(warnings), "warning")
        else:
            apply_plans(context, window, [it.with_warnings(warnings) for it in plans], title=profiles.title(name))

    profiles = context.service.profiles
    context.run(window, partial(profiles.plan_use, name), apply)


def profile_button(context: Context, roster: Roster) -> QPushButton:
    """Names the profile in use, and offers the others."""
    widget = button(tr("Profiles"))
    widget.setMenu(menu := QMenu(widget))

    def fill() -> None:
        menu.clear()
        add_profiles(menu, context, roster.files)
        menu.addSeparator()
        add_item(menu, tr("Save what is on now as a profile…"), partial(_ask_for_name, context, widget, roster.files))
        for name in roster.files.profiles:
            title = without_mnemonic(tr("Remove the profile {name}", name=name))
            add_item(menu, title, partial(_remove, context, widget, name))

    def follow() -> None:
        current = roster.files.current_profiles
        widget.setText(without_mnemonic(tr("Profile: {name}", name=current[0])) if current else tr("Profiles"))

    menu.aboutToShow.connect(fill)
    following = roster.files_changed.connect(follow)
    widget.destroyed.connect(lambda: QObject.disconnect(following))
    follow()
    return widget


def _ask_for_name(context: Context, owner: QWidget, files: Inventory) -> None:
    def save(name: str) -> None:
        def saved(warnings: list[str]) -> None:
            context.edited.emit()
            text = "\n".join([tr("Saved the profile {name}", name=name), *warnings])
            context.notify(text, "warning" if warnings else "good")

        context.run(owner, partial(context.service.profiles.save, name), saved)

    def named() -> None:
        if (name := box.text().strip()) in files.profiles:
            confirm(owner, tr("Replace the profile {name}?", name=name), tr("Replace it"), partial(save, name))
        else:
            save(name)

    box = text_box(tr("Name"), placeholder=tr("Name"))
    message = tr("Save a profile\nIt notes which servers are on in which clients. Using it switches all others off.")
    box.returnPressed.connect(confirm(owner, message, tr("Save"), named, detail=box).accept)
    box.setFocus()


def _remove(context: Context, owner: QWidget, name: str) -> None:
    profiles = context.service.profiles

    def removed(profile: Profile) -> None:
        context.edited.emit()
        undo = partial(context.run, context, partial(profiles.put, {name: profile}), lambda _: context.edited.emit())
        context.noticed.emit(Notice(tr("Removed the profile {name}", name=name), "good", {tr("Undo"): undo}))

    context.run(owner, partial(profiles.remove, name), removed)


def moving_button(context: Context, open_file: Callable[[Path], object]) -> QPushButton:
    """Export and import. `open_file` shows what a file would install."""
    widget = button(tr("Export or import"))
    widget.setMenu(menu := QMenu(widget))
    home, name_filter = context.service.host.home, f"JSON (*.json);;{tr('All files')} (*)"
    pick = partial(pick_path, widget, name_filter=name_filter)
    save = partial(pick, "new file", tr("Export"), partial(export, context), start=str(home / "mcp-servers.json"))
    add_item(menu, tr("Export to a file…"), save)
    read = partial(pick, "file", tr("Import"), lambda path: open_file(Path(path)), start=str(home))
    add_item(menu, tr("Import from a file…"), read)
    return widget


def export(context: Context, path: str) -> None:
    def write() -> list[str]:
        made = context.service.exporting.export(context.service.inventory())
        text = json.dumps(made.document, indent=2, ensure_ascii=False) + "\n"
        write_atomically(path, text.encode(errors="backslashreplace"))
        return made.notes

    def written(notes: list[str]) -> None:
        done = tr("Exported to {path}, without secrets.", path=path)
        context.notify("\n".join([done, *notes]), "warning" if notes else "good")

    context.run(context, write, written)
