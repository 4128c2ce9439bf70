"""Finds the public names: those in a module's `__all__`, with the members of their classes."""

import dataclasses
import dis
import enum
import importlib
import inspect
import re
from functools import cache, cached_property

from cardhall import envs
from tests.games import ROOT

# What a new game may use or override beside the abstract methods, in spite of the underscore.
HOOKS = {"_add_history", "_allows", "_arrange", "_refusal", "_state", "_write_mask"}
SPECIAL = {"__call__", "__enter__", "__getitem__", "__len__"}
# Members that lack an underscore only because other modules of the package use them.
INTERNAL = {
    "AECEnv": "__init__",
    "Champion": "stage_games stage_values strategy",
    "Encoding": "checked_action loops reads_history stepper",
    "Engine": "loops players_to_move records view_type",
    "FittedValues": "__init__ networks sweep",
    "cardhall.Game": "advisor benchmarks chance features luck position_reader rule_values "
    "lower_bound rules_summary solver variants",
    "Games": "estimate findings gains payoffs_after payoffs_with sample shares turns "
    "unassisted_payoffs",
    "Mix": "by_move",
    "MoveScoringPolicy": "evaluate_actions export exports_for forward get_distribution "
    "predict_values",
    "MoveScoringBuffer": "__init__ add compute_returns_and_advantage get reset",
    "Rules": "house_switches",
    "Sets": "bomb family lowest_single",
    "Settings": "completed for_new_run keeps_latest learner opponents sized starting_policy "
    "versions",
    "SingleEnv": "__init__",
    "VectorEnv": "__init__",
    "View": "loops notes packed_history require_history with_history",
    "Workers": "in_this_process optional pickler",
    "Writer": "write_lines",
}


@dataclasses.dataclass
class Name:
    name: str
    call: str = ""  # the parameters, of anything that can be called
    value: str = ""  # of a constant
    returns: str = ""
    doc: str = ""
    members: list["Name"] = dataclasses.field(default_factory=list)
    bases: list[str] = dataclasses.field(default_factory=list)


@cache
def modules():
    """Only modules with `__all__` are imported, as some others need extras."""
    found = []
    for top in ("cardhall", "envs", "agents", "train"):
        for path in (ROOT / top).rglob("*.py"):
            parts = path.relative_to(ROOT).with_suffix("").parts
            if re.search(r"^__all__\b", path.read_text(), re.MULTILINE):
                name = ".".join(["cardhall", *parts[top == "cardhall" :]])
                found.append(name.removesuffix(".__init__"))
    return [importlib.import_module(name) for name in sorted(set(found))]


def names_in(module):
    """A class or function with several public names is described under the shortest."""
    for name in module.__all__:
        thing = getattr(module, name)
        home = _home(thing) if callable(thing) else ""
        is_alias = home not in ("", f"{module.__name__}.{name}")
        yield Name(name, value=home) if is_alias else describe(name, thing)


def describe(name, thing):
    if inspect.ismodule(thing):
        return Name(name, value=thing.__name__)
    if inspect.isclass(thing):
        return _class(name, thing)
    if inspect.isfunction(inspect.unwrap(thing)):
        return _function(name, thing)
    if isinstance(thing, envs.Game | envs.Layout):
        return Name(name, returns=type(thing).__name__)
    return Name(name, value=repr(thing) if isinstance(thing, int | str | tuple) else "")


def _function(name, function, bound=False):
    signature = inspect.signature(function)
    return Name(
        name,
        call=_parameters(list(signature.parameters.values())[bound:]),
        returns=_returned(inspect.unwrap(function)),
        doc=_doc(function),
    )


def _class(name, kind):
    if issubclass(kind, enum.Enum):
        members = [Name(each.name, value=repr(each.value)) for each in kind]
        return Name(name, doc=_doc(kind), members=members)
    # What it inherits from a public class stands under that one.
    inherited = {each for base in kind.__mro__[1:] if _home(base) for each in base.__mro__}
    own = [each for each in kind.__mro__ if _is_ours(each) and each not in inherited]
    known = {member for base in inherited if _is_ours(base) for member in _members(base)}
    members = {key: value for each in reversed(own) for key, value in _members(each).items()}
    hidden = known | _internal(name, kind)
    bases = (base for each in own for base in each.__bases__ if base not in own)
    return Name(
        name,
        call="" if "__init__" in hidden else _constructor(kind),
        doc=_doc(kind),
        members=[member for key, member in members.items() if key not in hidden],
        bases=[text for text in dict.fromkeys(map(_base_name, bases)) if text],
    )


def _internal(name, kind):
    return {*INTERNAL.get(name, "").split(), *INTERNAL.get(_home(kind), "").split()}


def _constructor(kind):
    """Empty if it is a built-in one, or if it takes internals that only the package has."""
    if not inspect.isfunction(kind.__init__):
        return ""
    _, *parameters = inspect.signature(kind.__init__).parameters.values()
    hidden = _internal(kind.__name__, kind)
    parameters = [e for e in parameters if not (e.kind == e.KEYWORD_ONLY and e.name in hidden)]
    internal = any(each.name.startswith("_") or each.name in hidden for each in parameters)
    return "" if internal else _parameters(parameters)


def _members(kind):
    init = vars(kind).get("__init__")
    steps = dis.get_instructions(init) if inspect.isfunction(init) else []
    assigned = [step.argval for step in steps if step.opname == "STORE_ATTR"]
    attributes = (*inspect.get_annotations(kind), *assigned)
    abstract = getattr(kind, "__abstractmethods__", ()) if _home(kind) else ()
    shown = HOOKS | SPECIAL | set(abstract)
    notes = dict(re.findall(r"(?m)^    (\w+): .*?  # (?!type: )(.*)", inspect.getsource(kind)))
    wanted = (key for key in attributes if key in shown or not key.startswith("_"))
    found = {key: Name(key, doc=notes.get(key, "")) for key in wanted}
    for key, member in vars(kind).items():
        if key.startswith("_") and key not in shown:
            continue
        if isinstance(member, property | cached_property):
            found[key] = Name(key, doc=_doc(member))
        elif isinstance(member, classmethod | staticmethod):
            found[key] = _function(key, member.__func__, isinstance(member, classmethod))
        elif inspect.isfunction(member):
            found[key] = _function(key, member, bound=True)
    return found


def _parameters(parameters):
    """Without annotations, which print differently from one Python or NumPy to the next."""
    bare = [each.replace(annotation=each.empty) for each in parameters]
    return re.sub(r"<(factory|function .*?)>", "...", str(inspect.Signature(bare)))


def _returned(function):
    found = re.search(r"\) -> (.+?):\s", inspect.getsource(function))
    return "" if found is None or found[1] == "None" else found[1].replace('"', "")


def _doc(thing):
    text = thing.__doc__ or ""
    is_generated = inspect.isclass(thing) and text.startswith(f"{thing.__name__}(")
    return "" if is_generated else " ".join(text.split())


def _is_ours(kind):
    return kind.__module__.startswith("cardhall")


def _home(thing):
    """Its shortest public name in full, if it has one."""
    homes = (f"{m.__name__}.{n}" for m in modules() for n in m.__all__ if getattr(m, n) is thing)
    return min(homes, key=len, default="")


def _base_name(kind):
    library = kind.__module__.partition(".")[0]
    if library in ("abc", "typing") or kind is object:
        return ""
    return _home(kind) or f"{library}.{kind.__name__}".removeprefix("builtins.")
