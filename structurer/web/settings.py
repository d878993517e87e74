"""What whoever starts the service decides, and its fixed limits."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from structurer.errors import StructurerError

DEFAULT_PORT = 8000
TOKEN_VARIABLE = "STRUCTURER_TOKEN"
XPATH_SECONDS = 10
XPATH_BYTES = 2 << 30
REQUEST_BYTES = 1 << 20
RESULT_BYTES = 16 << 20
PAGE_ITEMS = 1000
TEXT_CHARACTERS = 100_000


@dataclass(frozen=True)
class Settings:
    token: str | None = field(default=None, repr=False)
    read_only: bool = False
    topics: str | Path | None = None
    """For Test 2: a file or a shipped set. Requests cannot name one."""
    xpath_seconds: int = XPATH_SECONDS

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[!-~]{16,}", self.token):
            raise StructurerError(
                f"{TOKEN_VARIABLE} must be 16 or more ASCII characters with no space. Try: openssl rand -hex 16"
            )
