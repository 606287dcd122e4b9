"""Self-contained HTML pages. Whatever is not `Markup` is shown as text."""

import base64

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader("sotkit_harness.reports"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_TEMPLATES.filters["base64"] = lambda content: base64.b64encode(content).decode()


def render(template: str, **values: object) -> str:
    text = _TEMPLATES.get_template(template).render(values)
    return text.encode(errors="replace").decode()  # a file's name need not be UTF-8
