"""The files that are written from the code: the pin, and the manual's two references."""

import argparse
import re
import textwrap
import typing

from cardhall.agents import descriptions
from cardhall.cli import build_parser
from cardhall.cli.completion import commands_of
from cardhall.room.archive import Archive
from cardhall.room.messages import Message
from cardhall.train.arena.suites import SUITES
from tests.games import GAMES, ROOT
from tests.surface import names

NOTICE = "`make surface` writes this page from the code."


def pinned():
    """One fact a line, each whole in itself, so that a diff says what changed."""
    lines = [*_pinned_names(), *_pinned_flags(), *_pinned_games(), *_pinned_room()]
    return "".join(f"{line}\n" for line in lines)


def _pinned_names():
    for module in names.modules():
        for each in names.names_in(module):
            yield f"{module.__name__}.{_spelled(each)}"
            yield from (f"{module.__name__}.{each.name} is a {base}" for base in each.bases)
            yield from (f"{module.__name__}.{each.name}.{_spelled(m)}" for m in each.members)


def _pinned_flags():
    for command in commands_of(build_parser()):
        yield command.prog
        for action in _arguments(command):
            repeats = isinstance(action, argparse._AppendAction)
            notes = [" (required)"] * (action.required and bool(action.option_strings)) + [
                " (repeats)"
            ] * repeats
            if action.default not in (None, [], argparse.SUPPRESS) and action.default is not False:
                notes.append(f" = {action.default}")
            yield f"{command.prog} {_usage(action)}{''.join(notes)}"


def _pinned_games():
    for game in GAMES:
        name, encoding = f"{game.name} v{game.version}", game.configure()
        yield f"{name} ids {game.aec_id} {game.gymnasium_id}"
        for field in encoding.layout.fields:
            span = encoding.layout.slices[field.name]
            place = f"[{span.start}:{span.stop}] {field.shape} from {field.low:g} to {field.high:g}"
            yield f"{name} observation {field.name} {place}"
        yield f"{name} state {encoding.state(game.engine()).shape[1]}"
        yield from (f"{name} actions {each.action_count}" for each in encoding.action_spaces())
        yield from (f"{game.name} agent {agent}" for agent in descriptions(game))
        for suite in SUITES[game.name]:
            for track in suite.tracks.values():
                match = f"{suite.games} games, seed {suite.seed}, {track.against}, {track.rules}"
                yield f"{game.name} benchmark {suite.version}: {match}"


def _pinned_room():
    yield from (f"room GET {route.path}" for route in Archive(None).routes())
    for message in typing.get_args(Message):
        fields = dict(message.model_fields)
        (kind,) = typing.get_args(fields.pop("type").annotation)
        listed = (k if f.is_required() else f"{k}={f.default!r}" for k, f in fields.items())
        yield f"room message {kind}({', '.join(listed)})"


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
        if rows := [_row(action) for action in _arguments(command)]:
            parts.append("\n".join(["| argument | meaning |", "|---|---|", *rows]))
    page = (ROOT / "docs/commands.md").read_text()
    head, marker, _ = page.partition("<!-- commands -->\n")
    return head + marker + "\n\n".join(parts) + "\n<!-- end -->\n"


def _row(action):
    meaning = (action.help or "") % vars(action)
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
    "tests/surface/pinned.txt": pinned,
    "docs/api.md": api_page,
    "docs/commands.md": commands_page,
}
