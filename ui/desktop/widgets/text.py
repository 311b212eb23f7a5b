"""Text formatting for display, and escaping for the contexts in which Qt interprets markup."""

import html

MAX_MENU_TEXT_LENGTH = 60


def format_total_duration(seconds: float) -> str:
    """Return `seconds` as, for example, "45 s", "12 min", "2 h" or "2 h 5 min"."""
    if 0 < seconds < 59.5:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours:,} h {minutes} min".removesuffix(" 0 min") if hours else f"{minutes} min"


def capitalize_first(text: str) -> str:
    """Unlike `str.capitalize`, leave all but the first character unchanged."""
    return text[:1].upper() + text[1:]


def join_with_dots(*parts: object) -> str:
    """Join the truthy `parts` with middle dots."""
    return " · ".join(str(part) for part in parts if part)


def escape_tooltip(text: str) -> str:
    """Return `text` as escaped HTML. Given plain text, Qt would guess whether it is markup."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>" if text else ""


def escape_menu_text(text: str) -> str:
    """Truncate and escape `text` for a menu or button: `&` marks a mnemonic, a tab a column."""
    if len(text) > MAX_MENU_TEXT_LENGTH:
        text = f"{text[: MAX_MENU_TEXT_LENGTH - 1]}…"
    return " ".join(text.replace("&", "&&").split())
