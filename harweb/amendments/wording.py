from pipeline.errors import InputError

LONGEST_REASON = 180


def check_reason(reason: str) -> None:
    if not 0 < len(reason.strip()) <= LONGEST_REASON:
        raise InputError(f"Say why, in {LONGEST_REASON} letters at most.")
