"""Maps the column names that fvstudy expects to those of a user's file."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from fvstudy.data.rows import plain
from fvstudy.errors import StudyError

# Other tools' formats, by the columns that identify them: SciFact's corpus, BEIR's queries, NLI.
SHAPES = {
    ("doc_id", "abstract"): {"id": "doc_id", "text": "abstract"},
    ("_id", "text"): {"claim": "text"},
    ("premise", "hypothesis"): {"claim": "hypothesis", "evidence": "premise"},
}
EXAMPLES = {"--columns": "text=abstract,id=doc_id", "--labels": "true=SUPPORTS,false=REFUTES"}


def parse_map(text: str | None, option: str) -> dict[str, str]:
    """Parse the value of a command-line option, of the form `a=b,c=d`, into a dictionary."""
    entries = [entry.partition("=") for entry in text.split(",")] if text else []
    if not all(left.strip() and right.strip() for left, _, right in entries):
        raise StudyError(f'{option} is "{text}", and must be like {EXAMPLES[option]}')
    return {left.strip(): right.strip() for left, _, right in entries}


class Columns:
    """Maps our column names to a user's. An entry applies to each file that has its column."""

    def __init__(self, names: Mapping[str, str] | None = None, ours: Collection[str] = ()) -> None:
        self._theirs = {plain(our): their for our, their in (names or {}).items()}
        self._seen: dict[str, None] = {}
        for name in names or ():
            if ours and plain(name) not in map(plain, ours):
                raise StudyError(
                    f'--columns: "{name}" is not one of {", ".join(ours)}. '
                    f"Our name comes first, as in {next(iter(ours))}={name}"
                )
        self.among = lru_cache(maxsize=64)(self._among)

    def _among(self, written: tuple[str, ...], is_row: bool = True) -> dict[str, str]:
        """Return the mapping from normalized names to a file's own, given the file's columns."""
        self._seen |= dict.fromkeys(written if is_row and self._theirs else ())
        names = {plain(str(name)): name for name in written}
        known = [shape for marks, shape in SHAPES.items() if set(marks) <= set(written)]
        usual = {our: their for shape in known for our, their in shape.items()}
        given = {o: names[plain(t)] for o, t in self._theirs.items() if plain(t) in names}
        return usual | names | given

    def check_found(self) -> None:
        """Raise an error if a mapped column was in no file read, so that a typo is not ignored."""
        for our, their in self._theirs.items():
            if plain(their) not in map(plain, map(str, self._seen)):
                raise StudyError(f"--columns {our}={their}: {missing(their, self._seen, our)}")


def missing(name: str, written: Iterable[str], our: str | None = None) -> str:
    """Return the message for a missing column, which lists the file's columns and the fix."""
    listed = ", ".join(str(column)[:40] for column in list(written)[:30])
    return (
        f'"{name}" is missing; the columns are {listed}. Name yours with '
        f"--columns {(our or name).replace(' ', '_')}=COLUMN, or under `columns` in params.yaml"
    )
