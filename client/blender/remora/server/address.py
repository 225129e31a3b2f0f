"""Where a world is, and the right to edit it."""

import ipaddress
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit


@dataclass(frozen=True)
class Address:
    url: str  # Of the server's page, with no fragment and no slash at its end.
    world: str = ""
    token: str = field(default="", repr=False)
    token_file: str = ""  # Read if there is no token.
    ca_file: str = ""

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"


def parse(text: str) -> Address:
    """Reads HOST:PORT, a page's address or a whole link. An error never repeats the text."""
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else "http://" + text)
        is_good = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_good = False
    if not is_good or "@" in parts.netloc or " " in parts.netloc:
        raise ValueError("The server must be HOST:PORT, an http or https address, or a link")
    fields = parse_qs(parts.fragment)
    return Address(
        url=f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}",
        world=fields.get("world", [""])[0],
        token=fields.get("token", [""])[0],
    )
