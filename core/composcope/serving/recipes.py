"""Write the command and the Python code that reproduce a view."""

import shlex
from dataclasses import dataclass, field
from typing import Any

from composcope.export.names import saved_name
from composcope.readers.columns.options import ReadOptions
from composcope.readers.files.source import SLOT_FILES, Source
from composcope.settings import Settings
from composcope.study.workspace import TESTS, Workspace


@dataclass(frozen=True)
class Origin:
    """The files or the name that a study came from, and the keywords that read them."""

    sources: tuple[str, ...]
    reading: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, choices: ReadOptions, *sources: Source | None) -> "Origin":
        names = (each.name if isinstance(each.content, bytes) else str(each.content) for each in sources if each)
        return cls(tuple(names), _changed(choices, ReadOptions()))

    @property
    def paths(self) -> list[str]:
        """The paths to read. A corpus that was uploaded as several files is read from the folder that holds them."""
        return ["." if ", " in name and set(name.split(", ")) & set(SLOT_FILES) else name for name in self.sources]


def command(origin: Origin | None, workspace: Workspace) -> str:
    """Write the shell command. A study with no origin is read from a saved study, which the user must download."""
    words = ["composcope", "analyze", *(origin.paths if origin else [saved_name(workspace)])]
    for key, value in ((origin.reading if origin else {}) | _keywords(origin, workspace)).items():
        flag = "role" if key == "roles" else key.replace("_", "-")
        if key in ("split", "contrast"):
            words += [f"--{flag}", f"{value[0]}={','.join(value[1:])}"]
        elif isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            words += [word for each in _values(value) for word in (f"--{flag}", each)]
    return shlex.join(words)


def python(origin: Origin | None, workspace: Workspace) -> str:
    def arguments(*given: str, **keywords: Any) -> str:
        return ", ".join([*given, *(f"{key}={value!r}" for key, value in keywords.items())])

    sources, keywords = map(repr, origin.paths if origin else [saved_name(workspace)]), _keywords(origin, workspace)
    if origin is None or (len(origin.sources) == 1 and not origin.reading):
        return f"import composcope\n\nresult = composcope.load({arguments(*sources, **keywords)})"
    study = f"study = composcope.read_study({arguments(*sources, **origin.reading)})"
    return f"import composcope\n\n{study}\nresult = composcope.analyze({arguments('study', **keywords)})"


def _keywords(origin: Origin | None, workspace: Workspace) -> dict[str, Any]:
    settings = workspace.settings
    tests: dict[str, Any] = {name: list(names) for name in TESTS if (names := getattr(workspace, name))}
    tests |= {"explain_with": workspace.explain_with} if workspace.explain else {}
    if origin is None:  # a file saved earlier may hold other settings, so each is stated
        return {"permutations": workspace.permutations} | vars(settings) | tests
    narrowing = {key: value for key, value in workspace.filter.keywords().items() if value}
    chosen = {"permutations": workspace.permutations, "seed": settings.seed} | _changed(settings, Settings())
    return narrowing | chosen | tests


def _changed(chosen: object, usual: object) -> dict[str, Any]:
    return {key: value for key, value in vars(chosen).items() if value != getattr(usual, key)}


def _values(value: Any) -> list[str]:
    """Return a value for each use of a flag. Names are joined by commas, unless one of them contains a comma."""
    if isinstance(value, dict):
        return [f"{key}={each}" for key, values in value.items() for each in _values(values)]
    if isinstance(value, list):
        return value if any("," in each for each in value) else [",".join(value)]
    return ["" if value is None else str(value)]
