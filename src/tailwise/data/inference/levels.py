"""The levels of a category: which spellings are one level, and which mean missing."""

import re
from collections.abc import Sequence

from tailwise.runtime.inputs.cells import MISSING, Cells, fold, quote, spell, tidy, truth
from tailwise.utils.notes import Notes

# pandas.read_csv turns these into nulls.
NULL_TO_PANDAS = frozenset({"NA", "N/A", "n/a", "None", "null", "NULL", "NaN", "nan", "<NA>", "#N/A", "#NA"})
_WORDS = {"Na", "Nan", "Nat", "nat", "NAT"}  # Sodium, and names.
_ANSWERS = {"no", "yes", "ok"}


def find_levels(
    name: str, cells: Cells, notes: Notes, *, real: Sequence[str] = (), keep_case: bool = False
) -> dict[str, int]:
    """Each level's usual spelling, sorted, with its position in `cells.values`.

    `real` holds markers that the user says are levels.
    """
    texts = [spell(cell) for cell in cells.values]
    keys = list(map(tidy if keep_case else fold, texts))
    markers = {text.strip() for text, key in zip(texts, keys, strict=True) if key.casefold() in MISSING}
    missing = markers - _WORDS - set(real)
    if missing - {""}:
        others = {text.strip() for text in texts} - markers
        missing -= _codes(missing, others, name, notes)
        for marker in sorted(missing - {""}):
            notes.about(name, f"Read {marker!r} as missing in {{}}; --not-missing makes it a level.")

    meanings = {key: truth(key) for text, key in zip(texts, keys, strict=True) if text.strip() not in missing}
    if len(meanings) > 2 and None not in meanings.values() and {"yes", "no", "true", "false"} & meanings.keys():
        keys = [str(meanings.get(key)) for key in keys]
    usual: dict[str, int] = {}
    merged = None
    for at in (-cells.counts()).argsort(kind="stable").tolist():
        if texts[at].strip() not in missing:
            first = usual.setdefault(keys[at], at)
            if merged is None and tidy(texts[first]) != tidy(texts[at]):
                merged = f"{quote(texts[at].strip())} and {quote(texts[first].strip())}"
    if merged:
        notes.about(name, f"Read spellings like {merged} as one level in {{}}; see --keep-case.")
    if twin := next((key for key in usual if key.endswith(".") and key[:-1] in usual), None):
        notes.about(name, f"Some levels of {{}} differ only by a last point, like {twin!r}, and are kept apart.")
    return {texts[usual[key]].strip(): usual[key] for key in sorted(usual)}


def _codes(markers: set[str], others: set[str], name: str, notes: Notes) -> set[str]:
    """The markers that fit in with the other levels: NA among US and DE, or - beside +."""
    codes = markers & {"-", "--"} if "+" in others else set()
    short = [level for level in others if re.fullmatch(r"[A-Za-z]{2,5}", level) and level.lower() not in _ANSWERS]
    upper = [level for level in short if level.isupper()]
    pairs = [level for level in short if len(level) == 2]
    regions = bool({"EMEA", "APAC", "LATAM"} & others)
    if "NA" in markers and (regions or (pairs and len(upper) >= 0.8 * len(others))):
        codes.add("NA")
    if "na" in markers and len(others) > 2 and sum(map(str.islower, pairs)) >= 0.8 * len(others):
        codes.add("na")
    for code in sorted(codes):
        notes.about(name, f"Read {code!r} as a level like the others in {{}}; --missing makes it missing.")
    return codes
