"""YAML that is read as it was meant, or refused quickly."""

import re
from pathlib import Path
from typing import Any

import yaml

from sotkit.core.errors import InputError
from sotkit.core.files import read_text

_MAX_BYTES = 2**20
_MAX_VALUES = 10_000  # with aliases written out; a long text counts once per 100 characters
_MAX_DEPTH = 32


class _Loader(yaml.SafeLoader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._values = self._depth = 0
        self._sizes: dict[yaml.Node, int] = {}  # of the nodes that are complete

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, before = self.peek_event(), self._values
        if self._depth == _MAX_DEPTH:
            raise _refusal(f"values are nested more than {_MAX_DEPTH} deep", event)
        self._depth += 1
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if not isinstance(event, yaml.AliasEvent):
            self._values += 1 + len(getattr(event, "value", "")) // 100
            self._sizes[node] = self._values - before
        elif node in self._sizes:
            self._values += self._sizes[node]
        else:
            raise _refusal("an alias stands inside its own value", event)
        if self._values > _MAX_VALUES:
            raise _refusal(f"it holds over {_MAX_VALUES:,} values, with aliases written out", event)
        return node

    def compose_mapping_node(self, anchor: Any) -> Any:
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise _refusal(f"the key {key.value} is given twice", key)
            seen.add(key.value)
        return node


def _number(loader: yaml.SafeLoader, node: Any) -> Any:
    """YAML 1.1 takes 010 for eight and 1:30 for ninety."""
    if ":" in node.value:
        return node.value
    if re.fullmatch(r"[-+]?[\d_]+", node.value) and node.tag.endswith("int"):
        return int(node.value.replace("_", ""))
    return yaml.SafeLoader.yaml_constructors[node.tag](loader, node)


_Loader.add_constructor("tag:yaml.org,2002:int", _number)
_Loader.add_constructor("tag:yaml.org,2002:float", _number)


def _refusal(problem: str, place: Any) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)


def read_yaml(path: Path) -> Any:
    text = read_text(path, _MAX_BYTES)
    for number, line in enumerate(text.splitlines(), 1):
        if re.match(r" *(\w+: ?)?\N{NO-BREAK SPACE}", line):  # as a web page gives it; YAML takes it for a letter
            raise InputError(f"{path} is not valid YAML: line {number} has a no-break space; type a plain one")
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        cause = line + ", ".join(filter(None, (error.context, error.problem)))
    # A value that does not fit its tag, such as the date 2026-13-01, raises one of the others.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError) as error:
        cause = " ".join(str(error).split())
    raise InputError(f"{path} is not valid YAML: {cause[:200]}")
