"""What in a list is no resident of today, and which cells a spreadsheet has spoilt."""

import re


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])({pattern})(?![^\W_])", re.IGNORECASE)


GONE = (
    r"discharged?s?|deceased|died|deaths?|left|leavers?|former|departed|departures?|moved out"
    r"|transferred|inactive|archived?|entlassen|verstorbene?|ausgezogen|ehemalige"
)
NOT_YET = r"wait(ing)?( ?list)?|warteliste|enquir(y|ies)|planned|pending|pre-?admissions?"
NOT_HERE = _words(rf"{GONE}|{NOT_YET}|dead|rip|ex|past|previous|closed|ended|moved|cancell?ed")
OTHER_LIST = _words(
    rf"(?!left (wing|side))({GONE})|{NOT_YET}|past|previous|history|ex-?residents|staff|employees"
    r"|rota|carers|nurses|personal|mitarbeiter\w*|next of kin|relatives|contacts|visitors"
)
NOTED_AS_GONE = re.compile(rf"[(\[,-] ?({GONE}|rip)\b|\N{{DAGGER}}", re.IGNORECASE)
IS_HERE = _words(
    r"current|active|admitted|in|in house|resident|present|occupied|permanent|respite|yes|true"
    r"|(long|short)[ -]?(stay|term)"
)
NO = _words(r"no?|none|false|0|n/?a|nil|null|nein|keine?r?|not (assigned|needed)|no sensor")
EMPTY_BED = re.compile(
    r"\W*((bed|room) )?(vacan(t|cy)|empty|free|unoccupied|available|reserved|spare|nobody|none"
    r"|no resident|n/?a|tb[acd]|frei|leer|\?+)( (bed|room))?\W*",
    re.IGNORECASE,
)
SUMMARY = re.compile(
    r"((sub|grand) ?-?)?totals?\b.*|(sum|count|summe|gesamt|occupancy)\b[\W\d]*"
    r"|\d+ (residents?|patients?|people|beds?|rooms?)\b.*|(printed|exported|page \d).*",
    re.IGNORECASE,
)
ERROR = re.compile(r"#([A-Z/0_]+[!?]|N/A|NV|#+)|Err:\d+")
ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
MADE_A_DATE = re.compile(r"(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d")
MONTH = r"(jan|feb|mar|mrz|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])"
LIKE_A_DATE = re.compile(
    rf"\d\d?[-./ ]+{MONTH}([-./ ]\d+)?|{MONTH}[-. ]+\d\d"
    r"|\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]20\d\d",
    re.IGNORECASE,
)


def spoilt(column: str, text: str) -> str:
    """Say what a spreadsheet has done to a cell, if anything."""
    label = {"id": "ID"}.get(column, column.replace("_", " "))
    cure = "Format that column as text, and type it again."
    if ERROR.fullmatch(text):
        return f"The {label} is {text[:20]}, which is a spreadsheet's error. Put its formula right."
    if column in ("id", "sensor", "room") and ROUNDED.fullmatch(text):
        return f"A spreadsheet has rounded the {label} to {text[:20]}. {cure}"
    is_date = MADE_A_DATE.fullmatch(text) or (column == "room" and LIKE_A_DATE.fullmatch(text))
    if is_date and column in ("id", "sensor", "room", "name"):
        return f"The {label} is a date, {text.removesuffix(' 00:00:00')}. {cure}"
    if column == "name" and not any(map(str.isalpha, text)):
        return f"The name is {text[:20]}, which has no letters."
    if column in ("id", "room") and not any(map(str.isalnum, text)):
        return f"The {label} is {text[:20]}, which has no letters or digits."
    return ""


def without_zeros(text: str) -> str:
    """Return what is left of an ID or a room's name once a spreadsheet takes it for a number."""
    return re.sub(r"^0+(?=\d)|(?<=\d)\.0+$", "", text.replace(" ", "")).casefold()
