"""Which uniforms a scene or a program has ever set."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from sandbox.gpu import libraries
from sandbox.gpu.adapter import patching_every_call
from sandbox.gpu.current_context import current_context
from sandbox.gpu.gl import CURRENT_PROGRAM, Functions
from sandbox.gpu.plain_calls import replace
from sandbox.gpu.plain_objects import number


@contextmanager
def noting_uniforms() -> Iterator[set[tuple[int, int]]]:
    """The set fills with programs and locations. It must be there before any program is."""
    written: set[tuple[int, int]] = set()
    functions: list[Functions] = []

    def of_moderngl(name: str, method: Any) -> Any:
        def call(uniform: Any, *value: Any) -> Any:
            if value:  # Otherwise it is only read.
                written.add((uniform.program_obj, uniform.location))
            return method(uniform, *value)

        return call if name in ("Uniform.write", "Uniform.value") else method

    def of_plain(name: str, function: Any) -> Any:
        def call(*given: Any, **options: Any) -> Any:
            if not functions and (native := current_context()):
                functions.append(Functions(native.address_of))
            if name.startswith("glProgram") and len(given) > 1:
                written.add((number(given[0]), number(given[1])))
            elif functions and given:
                written.add((functions[0].integer(CURRENT_PROGRAM), number(given[0])))
            return function(*given, **options)

        is_setter = name.startswith(("glUniform", "glProgramUniform")) and "Block" not in name
        return call if is_setter else None

    with ExitStack() as stack:
        stack.enter_context(patching_every_call(of_moderngl))
        libraries.on_new.append(lambda namespace: replace(namespace, of_plain))
        stack.callback(libraries.on_new.pop)
        yield written
