"""What a column's name hints at. A hint only picks what to look for; the cells must bear it out."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#")


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NUMBERING = _set("id uid uuid key no nr num number # ref reference seq sequence serial idx index counter")
_LABELLING = _NUMBERING - {"index"} | _set("code name hash")
# New rows are mostly about new ones of these.
_SUBJECTS = _set(
    "customer cust client patient user member subscriber account acct policy policyholder insured person individual "
    "subject participant respondent household family employee student pupil driver borrower applicant loan contract "
    "claimant claim order invoice session visit case compound molecule specimen sample animal entity player speaker"
)
# New rows are mostly about known ones of these.
_CATALOGUES = _set(
    "zip zipcode postcode postal plz fips county region district city town state country area neighborhood "
    "neighbourhood tract territory zone location store shop branch outlet station merchant vendor supplier agent "
    "broker dealer item product sku brand make model category type class industry sic naics occupation department "
    "dept diagnosis icd mcc airport route"
)
_CLASSES = _set("class classes label category type kind species cluster segment group code status state cause reason")
_FLAGS = _set("is has flag fraud churn churned default defaulted spam failed failure survived converted positive")
_QUANTITIES = _set(
    "count counts n num number nb numclaims claims total qty quantity amount score rating grade rank quality level "
    "area stars severity stage age days years size frequency events visits"
)
_CLOCKS = _set("date time timestamp datetime period step t epoch")
CALENDAR = (_set("year yr"), _set("quarter qtr"), _set("month mnth"), _set("week wk"), _set("day"), _set("hour hr"))
_OF_A_THING = _set("birth born dob birthday birthdate built build founded manufactured made model renovated expiry")


def words(name: str) -> list[str]:
    """`customerID` and `Customer id` both give customer and id."""
    return [word.lower() for word in _WORD.findall(name)]


def _stem(name: str) -> tuple[str, bool]:
    """The last word before any such as id or code, and whether there was one."""
    found = words(name) or [""]
    if len(found) > 1 and found[-1] in _LABELLING:
        return found[-2], True
    if len(found) > 1 and found[0] == "id":
        return found[-1], True
    joined = re.fullmatch(r"(.+?)(?:id|no|nr|number|code)", found[-1])
    return (joined[1], True) if joined and joined[1] in _SUBJECTS | _CATALOGUES else (found[-1], found[-1] == "id")


def is_numbering(name: str) -> bool:
    found = words(name) or [""]
    return found[-1] in _NUMBERING - {"index"} or (len(found) == 1 and found[0] in _SUBJECTS - {"claim", "loan"})


def is_rank(name: str) -> bool:
    return bool({"rank", "ranking", "position", "place"} & set(words(name)))


def is_subject(name: str) -> bool:
    return _stem(name)[0] in _SUBJECTS or words(name) == ["id"]


def is_catalogue(name: str) -> bool:
    return _stem(name)[0] in _CATALOGUES


def is_label(name: str) -> bool:
    """Such as `batch_id` or `tariff_code`."""
    return _stem(name)[1]


def is_class(name: str) -> bool:
    return (words(name) or [""])[-1] in _CLASSES or _stem(name)[0] in _CLASSES


def is_flag(name: str) -> bool:
    return bool(_FLAGS & set(words(name)))


def is_quantity(name: str) -> bool:
    return bool(_QUANTITIES & set(words(name)))


def calendar_unit(name: str) -> int | None:
    """A position in `CALENDAR`."""
    stem = _stem(name)[0]
    return next((at for at, unit in enumerate(CALENDAR) if stem in unit and not dates_a_thing(name)), None)


def is_time(name: str) -> bool:
    return _stem(name)[0] in _CLOCKS or calendar_unit(name) is not None


def dates_a_thing(name: str) -> bool:
    """A date of birth says how old someone is, and not when the row came about."""
    return bool(_OF_A_THING & set(words(name)))
