"""Tell mkdocstrings what it cannot see in the source: `define_type`, and attrs' constructors."""

import ast
import inspect
import pkgutil
import re

import attrs
import griffe

EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.M)


class RunTimeFacts(griffe.Extension):
    """Completes what griffe has read with what only an import shows."""

    def on_module_instance(self, *, node: ast.Module, **_: object) -> None:
        """Read `define_type` as it runs, and not as it is shown to type checkers."""
        for statement in list(node.body):
            match statement:
                case ast.If(test=ast.Name("MYPY")):
                    node.body.remove(statement)
                case ast.FunctionDef("_define_type"):
                    statement.name = "define_type"

    def on_class(self, *, cls: griffe.Class, **_: object) -> None:
        """Add the `__init__` that attrs writes."""
        if "__init__" in cls.members or not (cls.decorators or cls.bases) or "._c." in cls.path:
            return
        real = pkgutil.resolve_name(f"{cls.module.path}:{cls.name}")
        if attrs.has(real):
            listed = inspect.signature(real).parameters.values()
            parameters = griffe.Parameters(*(parameter(cls, p) for p in listed))
            cls.set_member("__init__", griffe.Function("__init__", parameters=parameters))

    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        """Fence each `>>>` example, which Markdown would read as a quotation."""
        if obj.docstring:
            obj.docstring.value = EXAMPLE.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)


def parameter(cls: griffe.Class, real: inspect.Parameter) -> griffe.Parameter:
    """Return a constructor's parameter, with the annotation of its field."""
    default = "..." if real.default is attrs.NOTHING else repr(real.default)
    return griffe.Parameter(
        real.name,
        annotation=getattr(cls.all_members.get(real.name), "annotation", None),
        kind=griffe.ParameterKind[real.kind.name.lower()],
        default=None if real.default is real.empty else default,
    )
