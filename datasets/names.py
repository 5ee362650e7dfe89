"""Class names."""

import unicodedata


def class_name(written: object) -> str:
    """One spelling for names that look the same: accents composed, and spaces single and plain."""
    return unicodedata.normalize("NFC", " ".join(str(written).split()))
