"""The files that are written from the code: the manual's two references."""

import argparse
import re
import textwrap

from cardhall.cli import build_parser
from cardhall.cli.completion import commands_of
from tests.games import ROOT
from tests.surface import names

NOTICE = "`make surface` writes this page from the code."


def api_page():
    rule = (
        "These are the [public](compatibility.md#what-is-public) names, and there are no others. "
        "`Ints`, `Floats` and `Bools` are NumPy arrays. A class also has the members of its bases, "
        "and one that is shown without parameters is made by cardhall. Members that start with an "
        "underscore are for [new games](extending.md#a-game)."
    )
    index = (f"- [{m.__name__}](#{m.__name__.replace('.', '')})" for m in names.modules())
    parts = ["# API reference", _filled(f"{rule} {NOTICE}"), "\n".join(index)]
    for module in names.modules():
        parts += [f"## {module.__name__}", _filled(module.__doc__)]
        parts.append("\n".join(line for each in names.names_in(module) for line in _entry(each)))
    return "\n\n".join(parts) + "\n"


def _entry(name):
    yield _item(name, "")
    plain = [each for each in name.members if not (each.call or each.doc)]
    # A dataclass's fields are in its signature already.
    if listed := [each for each in plain if not re.search(rf"\b{each.name}\b[=,)]", name.call)]:
        yield "  - " + ", ".join(f"`{_spelled(each)}`" for each in listed)
    yield from (_item(each, "  ") for each in name.members if each not in plain)


def _item(name, indent):
    text = f"`{_spelled(name)}`" if indent else f"**`{name.name}`**"
    if not indent and (rest := _spelled(name).removeprefix(name.name)):
        text += f"`{rest}`" if name.call else f" = `{name.value}`"
    if name.returns:
        text += f"{' →' if name.call else ','} `{name.returns}`"
    if name.bases:
        text += f", extends {' and '.join(f'`{base}`' for base in name.bases)}"
    return f"{indent}- {text}{': ' * bool(name.doc)}{name.doc}"


def commands_page():
    root, *commands = commands_of(build_parser())
    about = {
        f"{root.prog} {each.dest}": each.help
        for action in root._subparsers._group_actions
        for each in action._get_subactions()
    }
    parts = []
    for command in commands:
        parts.append(f"### {command.prog}")
        if command.prog in about:
            summary = about[command.prog]
            parts.append(f"{summary[0].upper()}{summary[1:]}. {command.description or ''}".strip())
        if rows := [_row(command, action) for action in _arguments(command)]:
            parts.append("\n".join(["| argument | meaning |", "|---|---|", *rows]))
    page = (ROOT / "docs/commands.md").read_text()
    head, marker, _ = page.partition("<!-- commands -->\n")
    return head + marker + "\n\n".join(parts) + "\n<!-- end -->\n"


def _row(command, action):
    meaning = (action.help or "") % vars(action)
    for group in command._action_groups[2:]:  # those after argparse's own two
        if action in group._group_actions:
            meaning = f"{group.title}: {meaning}"
    if action.dest == "rule":  # its help lists every game's rules
        meaning = "change a rule of the game; may repeat"
    return "| " + " | ".join(t.replace("|", r"\|") for t in (f"`{_usage(action)}`", meaning)) + " |"


def _arguments(command):
    hidden = argparse._HelpAction | argparse._SubParsersAction
    return [action for action in command._actions if not isinstance(action, hidden)]


def _usage(action):
    value = "|".join(action.choices) if action.choices else action.metavar
    shapes = {0: "", "?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}
    return f"{', '.join(action.option_strings)} {shapes.get(action.nargs, value)}".strip()


def _spelled(name):
    return f"{name.name}{name.call}" + (f" = {name.value}" if name.value else "")


def _filled(text):
    return textwrap.fill(" ".join(text.split()), 100, break_on_hyphens=False)


FILES = {
    "docs/api.md": api_page,
    "docs/commands.md": commands_page,
}
