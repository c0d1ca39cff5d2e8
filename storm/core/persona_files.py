"""The personas that a user adds: by name from `personas/`, or by path."""

from pathlib import Path

from storm.core.errors import UsageError
from storm.core.paths import shipped
from storm.core.records import Persona
from storm.core.settings import read_toml, validate


def persona_file(name: str) -> Path:
    """An editable copy in the working folder's `personas/` wins over the shipped one."""
    if Path(name).is_file():
        return Path(name)
    folders = (shipped("personas"), Path("personas"))
    known = {p.stem.lower(): p for f in folders for p in sorted(f.glob("*.[tT][oO][mM][lL]"))}
    if found := known.get("-".join(name.lower().split())):
        return found
    raise UsageError(
        f"There is no persona '{name}'. Give the path of a TOML file, or one of: "
        f"{', '.join(sorted(known))}."
    )


def load_persona(name: str) -> Persona:
    path = persona_file(name)
    values = {key.lower(): value for key, value in read_toml(path).items()}
    persona = validate(Persona, {"rationale": "Chosen by the user.", **values}, str(path))
    if not (persona.name.strip() and persona.perspective.strip()):
        raise UsageError(f"{path}: 'name' or 'perspective' is empty. Fill in both.")
    return persona
