import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardhall.support.errors import InputError
from cardhall.support.json_lines import MAX_LENGTH, read_objects

VALUES = st.recursive(st.none() | st.integers() | st.text(), st.lists, max_leaves=6)
OBJECTS = st.lists(st.dictionaries(st.text("abc_", min_size=1), VALUES, max_size=3), max_size=4)
LAYOUTS = {
    "lines": lambda objects: "".join(json.dumps(each) + "\n" for each in objects),
    "blank lines": lambda objects: "\n \n".join(json.dumps(each) for each in objects),
    "fenced": lambda objects: f"```json\n// {{ notes\n{json.dumps(objects)} # done\n```",
    "pretty": lambda objects: "\n".join(json.dumps(each, indent=2) for each in objects),
    "array": lambda objects: json.dumps(objects, ensure_ascii=False),
    "pretty array": lambda objects: json.dumps(objects, indent="\t"),
    "capitals": lambda objects: json.dumps([{k.upper(): v for k, v in o.items()} for o in objects]),
}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "saved.jsonl"


@pytest.mark.parametrize("layout", LAYOUTS)
@given(OBJECTS, st.sampled_from(ENCODINGS), st.sampled_from(["\n", "\r\n", "\r"]))
def test_a_file_reads_the_same_however_it_was_saved(path, layout, objects, encoding, newline):
    path.write_text(LAYOUTS[layout](objects), encoding, newline=newline)
    assert [entry.fields for entry in read_objects(path)] == objects


@given(st.binary() | st.text('{}[]":,1a\\ \n').map(str.encode))
def test_any_bytes_give_objects_or_a_message_with_the_line(path, data):
    path.write_bytes(data)
    try:
        outcome = all(isinstance(entry.fields, dict) for entry in read_objects(path))
    except InputError as error:
        outcome = str(error).startswith(f"{path}, line ")
    assert outcome


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": [1, 2', "cut off"),
        ('{"a": "b', "cut off"),
        ('{"a": [1, 2\n{"a": 3}', "cut off .* on line 4"),
        ("{'a': 1}", "double quotes"),
        ("hands,chips", "expected a JSON object"),
        ('{"a": 1, "A": 2}', "appears twice"),
        ('{"a": ' + "9" * 5000 + "}", "too many digits"),
        ('{"a": ' + "[" * 50 + "]" * 50 + "}", "nested deeper"),
        ('{"a": ' + "[" * 100_000, "nested deeper"),
        ('{"a": "' + "x" * MAX_LENGTH + '"}', "longer than the limit"),
        ('{"a": [' + "1," * 2 * MAX_LENGTH + "1]}", "longer than the limit"),
        ('[{"a": 1}', "before the ]"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named_with_its_line_after_the_objects_before_it(path, text, cause):
    path.write_text('{"a": 1.0}\n\n' + text)
    entries = read_objects(path)
    assert repr(next(entries).fields) == "{'a': 1}"
    with pytest.raises(InputError, match=f"saved.jsonl, line 3: .*{cause}"):
        list(entries)


def test_a_long_file_streams_in_flat_memory_and_keeps_count_of_lines(path):
    path.write_text((json.dumps({"a": "x" * 1000}, indent=1) + "\n") * 20_000)
    tracemalloc.start()
    lines = [entry.line for entry in read_objects(path)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert lines == list(range(1, 60_000, 3))
    assert peak < path.stat().st_size / 4


def test_a_value_that_is_not_a_number_is_left_to_the_caller(path):
    path.write_text('{"a": NaN}')
    assert str(next(read_objects(path)).fields) == "{'a': nan}"


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*nothing"):
        list(read_objects(tmp_path / "nothing"))
