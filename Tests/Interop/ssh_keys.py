"""The parts of secret keys with subkeys for SSH, made packet by packet."""

import time

from packets import Key, Tag, Type, Use, packet, subpacket
from programs import DAY, user_id
from ssh_peers import string

THEN = int(time.time()) - 10 * DAY
PRIMARY, SUBKEY = Key("Ann", THEN), Key("Ann's login", THEN)


def bound(subkey: Key, uses: Use, at: int = THEN, more: bytes = b"", under: Key = PRIMARY) -> bytes:
    """A secret subkey with a binding that gives it these uses."""
    flags = subpacket(27, bytes([uses]))
    binding = under.signature(Type.SUBKEY_BINDING, under.framed + subkey.framed, at, flags + more)
    return subkey.secret(Tag.SECRET_SUBKEY) + binding


def own(uses: Use = Use.CERTIFY, name: str = user_id("Ann"), expires: int | None = None) -> bytes:
    return PRIMARY.secret() + packet(Tag.USER_ID, name.encode()) + PRIMARY.certification(name, THEN, expires, uses)


def blob_of(key: Key) -> bytes:
    return string(b"ssh-ed25519") + string(key.body[-32:])


LOGIN = bound(SUBKEY, Use.AUTHENTICATE)
