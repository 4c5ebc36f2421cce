"""Version 4 keys and signatures on Curve25519, with any dates and subpackets. It is written from RFC 9580.

Every method that makes something returns whole packets, so a certificate is their concatenation:

    ann, subkey = Key("Ann", created), Key("Ann's subkey", created, encrypts=True)
    certificate = ann.public() + ann.user_id(text, created) + ann.subkey(subkey, created)
    revoked = certificate + ann.revocation(later, Reason.COMPROMISED)
    signature = ann.sign(document, later)
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum, IntFlag

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey


class Tag(IntEnum):
    SESSION_KEY = 1
    SIGNATURE = 2
    SECRET_KEY = 5
    PUBLIC_KEY = 6
    SECRET_SUBKEY = 7
    USER_ID = 13
    PUBLIC_SUBKEY = 14


class Type(IntEnum):
    BINARY = 0x00
    TEXT = 0x01
    CERTIFICATION = 0x13
    SUBKEY_BINDING = 0x18
    PRIMARY_KEY_BINDING = 0x19
    DIRECT_KEY = 0x1F
    KEY_REVOCATION = 0x20
    SUBKEY_REVOCATION = 0x28
    CERTIFICATION_REVOCATION = 0x30


class Use(IntFlag):
    CERTIFY = 0x01
    SIGN = 0x02
    ENCRYPT = 0x0C
    AUTHENTICATE = 0x20


class Reason(IntEnum):
    UNSPECIFIED = 0
    SUPERSEDED = 1
    COMPROMISED = 2
    RETIRED = 3
    USER_ID_INVALID = 32
    PRIVATE = 100


ECDH, EDDSA = 18, 22
HASHES = {"sha1": 2, "sha256": 8, "sha384": 9, "sha512": 10, "sha224": 11}


def counted(data: bytes, width: int) -> bytes:
    return len(data).to_bytes(width) + data


def mpi(number: bytes) -> bytes:
    return int.from_bytes(number).bit_length().to_bytes(2) + number.lstrip(b"\0")


def _length(count: int) -> bytes:
    return bytes([count]) if count < 192 else b"\xff" + count.to_bytes(4)


def packet(tag: int, body: bytes) -> bytes:
    return bytes([0xC0 | tag]) + _length(len(body)) + body


def split(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The type and the body of each packet, up to the first that does not state its whole length (4.2)."""
    while data:
        if not data[0] & 0x40:
            if data[0] & 3 == 3:
                return
            tag, start = data[0] >> 2 & 0x0F, 1 + (1 << (data[0] & 3))
            count = int.from_bytes(data[1:start])
        elif data[1] < 192:
            tag, start, count = data[0] & 0x3F, 2, data[1]
        elif data[1] < 224:
            tag, start, count = data[0] & 0x3F, 3, (data[1] - 192 << 8) + data[2] + 192
        elif data[1] == 255:
            tag, start, count = data[0] & 0x3F, 6, int.from_bytes(data[2:6])
        else:
            return
        yield tag, data[start : start + count]
        data = data[start + count :]


@dataclass(frozen=True)
class Fields:
    """A version 4 signature in its parts. Nothing signs the unhashed area, the prefix or the form of the numbers."""

    hashed: bytes
    unhashed: bytes
    prefix: bytes
    value: bytes

    @classmethod
    def of(cls, signature: bytes) -> "Fields":
        ((_, body),) = split(signature)
        start = 6 + int.from_bytes(body[4:6])
        end = start + 2 + int.from_bytes(body[start : start + 2])
        return cls(body[:start], body[start + 2 : end], body[end : end + 2], body[end + 2 :])

    def body(self) -> bytes:
        return self.hashed + counted(self.unhashed, 2) + self.prefix + self.value

    def packet(self) -> bytes:
        return packet(Tag.SIGNATURE, self.body())

    def fitting(self, subject: bytes) -> "Fields":
        """With the prefix that a SHA-512 signature over `subject` would have."""
        trailer = b"\4\xff" + len(self.hashed).to_bytes(4)
        return replace(self, prefix=hashlib.sha512(subject + self.hashed + trailer).digest()[:2])


def recipients(message: bytes) -> list[str]:
    """The key IDs in the version 3 session key packets of a binary message."""
    return [body[1:9].hex().upper() for tag, body in split(message) if tag == Tag.SESSION_KEY]


def with_false_secret(key: bytes) -> bytes:
    """An unprotected secret key with one bit of its primary secret changed, and a checksum to match."""
    (tag, body), *rest = split(key)
    changed = body[-3] ^ 1
    checksum = (int.from_bytes(body[-2:]) - body[-3] + changed) % 65536
    return packet(tag, body[:-3] + bytes([changed]) + checksum.to_bytes(2)) + b"".join(packet(*part) for part in rest)


def subpacket(kind: int, body: bytes, critical: bool = False) -> bytes:
    return _length(len(body) + 1) + bytes([kind | 0x80 * critical]) + body


PRIMARY_USER_ID = subpacket(25, b"\1")
# AES-256 and AES-128, SHA-512 and SHA-256, no compression, and version 1 SEIPD.
PREFERENCES = subpacket(11, b"\x09\x07") + subpacket(21, b"\x0a\x08") + subpacket(22, b"\0") + subpacket(30, b"\1")


def lasting(seconds: int) -> bytes:
    """The subpacket by which a signature itself expires."""
    return subpacket(3, seconds.to_bytes(4))


def _reason(reason: int | None) -> bytes:
    return b"" if reason is None else subpacket(29, bytes([reason]))


def _framed(user_id: str) -> bytes:
    return b"\xb4" + counted(user_id.encode(), 4)


class Key:
    """An Ed25519 key, or a Curve25519 key that encrypts. The same name always gives the same secret.

    Times are seconds since 1970. `more` is further hashed subpackets.
    """

    def __init__(self, name: str, created: int, encrypts: bool = False) -> None:
        self.name, self.created, self.encrypts = name, created, encrypts
        seed = hashlib.sha256(name.encode()).digest()
        if encrypts:
            scalar = bytes([seed[0] & 0xF8, *seed[1:31], seed[31] & 0x3F | 0x40])
            point = X25519PrivateKey.from_private_bytes(scalar).public_key().public_bytes_raw()
            # The last field asks for SHA-256 and AES-128 in the key wrap (5.5.5.6).
            fields = bytes.fromhex("0a2b060104019755010501") + mpi(b"\x40" + point) + b"\x03\x01\x08\x07"
            self._secret = mpi(scalar[::-1])
        else:
            self._signer = Ed25519PrivateKey.from_private_bytes(seed)
            fields = bytes.fromhex("092b06010401da470f01") + mpi(b"\x40" + self._signer.public_key().public_bytes_raw())
            self._secret = mpi(seed)
        self.body = b"\4" + created.to_bytes(4) + bytes([ECDH if encrypts else EDDSA]) + fields
        # A signature over a key hashes it in this form (5.2.4).
        self.framed = b"\x99" + counted(self.body, 2)
        self.fingerprint = hashlib.sha1(self.framed).hexdigest().upper()
        self.key_id = self.fingerprint[-16:]

    def public(self, tag: Tag = Tag.PUBLIC_KEY) -> bytes:
        return packet(tag, self.body)

    def secret(self, tag: Tag = Tag.SECRET_KEY) -> bytes:
        """The key with its secret, under no password."""
        return packet(tag, self.body + b"\0" + self._secret + (sum(self._secret) % 65536).to_bytes(2))

    def signature(
        self, kind: int, subject: bytes, at: int, more: bytes = b"", unhashed: bytes = b"", hash_name: str = "sha512"
    ) -> bytes:
        """Any signature over the bytes of `subject` (5.2.3). It names its maker in both areas, as GnuPG's do."""
        area = subpacket(2, at.to_bytes(4)) + subpacket(33, b"\4" + bytes.fromhex(self.fingerprint)) + more
        hashed = bytes([4, kind, EDDSA, HASHES[hash_name]]) + counted(area, 2)
        digest = hashlib.new(hash_name, subject + hashed + b"\4\xff" + len(hashed).to_bytes(4)).digest()
        hints = counted(subpacket(16, bytes.fromhex(self.key_id)) + unhashed, 2)
        return packet(Tag.SIGNATURE, hashed + hints + digest[:2] + self.value(digest))

    def value(self, digest: bytes) -> bytes:
        """The two numbers that sign `digest`."""
        native = self._signer.sign(digest)
        return mpi(native[:32]) + mpi(native[32:])

    def sign(self, document: bytes, at: int, more: bytes = b"") -> bytes:
        """A detached signature."""
        return self.signature(Type.BINARY, document, at, more)

    def certification(
        self, user_id: str, at: int, expires: int | None = None, uses: Use = Use.CERTIFY | Use.SIGN, more: bytes = b""
    ) -> bytes:
        """The self-signature over a user ID."""
        properties = self._properties(uses, expires) + PREFERENCES + more
        return self.signature(Type.CERTIFICATION, self.framed + _framed(user_id), at, properties)

    def binding(
        self, subkey: "Key", at: int, expires: int | None = None, consents: bool = True, more: bytes = b""
    ) -> bytes:
        """The self-signature over a subkey. One that signs gives its back-signature, if it `consents`."""
        subject = self.framed + subkey.framed
        more = subkey._properties(Use.ENCRYPT if subkey.encrypts else Use.SIGN, expires) + more
        if consents and not subkey.encrypts:
            ((_, back),) = split(subkey.signature(Type.PRIMARY_KEY_BINDING, subject, at))
            more += subpacket(32, back)
        return self.signature(Type.SUBKEY_BINDING, subject, at, more)

    def designation(self, revoker: "Key", at: int) -> bytes:
        """The Direct Key signature that names a designated revoker, as GnuPG makes it."""
        return self.signature(Type.DIRECT_KEY, self.framed, at, revoker.as_revoker() + subpacket(7, b"\0"))

    def as_revoker(self) -> bytes:
        """The subpacket that names this key as a designated revoker."""
        return subpacket(12, bytes([0x80, EDDSA]) + bytes.fromhex(self.fingerprint))

    def revocation(self, at: int, reason: int | None, of: "Key | str | None" = None, by: "Key | None" = None) -> bytes:
        """The revocation of this key, or `of` one of its subkeys or user IDs. `by` is another key that makes it."""
        if of is None:
            kind, part = Type.KEY_REVOCATION, b""
        elif isinstance(of, Key):
            kind, part = Type.SUBKEY_REVOCATION, of.framed
        else:
            kind, part = Type.CERTIFICATION_REVOCATION, _framed(of)
        return (by or self).signature(kind, self.framed + part, at, _reason(reason))

    def user_id(self, text: str, at: int, expires: int | None = None) -> bytes:
        """A User ID packet with its self-signature."""
        return packet(Tag.USER_ID, text.encode()) + self.certification(text, at, expires)

    def subkey(self, subkey: "Key", at: int, expires: int | None = None) -> bytes:
        """A Public Subkey packet with its self-signature."""
        return subkey.public(Tag.PUBLIC_SUBKEY) + self.binding(subkey, at, expires)

    def certificate(self, user_id: str, secret: bool = False) -> bytes:
        """A plain certificate or secret key that never expires, with one user ID and a subkey that encrypts."""
        subkey, at = Key(f"{self.name}'s subkey", self.created, encrypts=True), self.created
        if secret:
            return (
                self.secret() + self.user_id(user_id, at) + subkey.secret(Tag.SECRET_SUBKEY) + self.binding(subkey, at)
            )
        return self.public() + self.user_id(user_id, at) + self.subkey(subkey, at)

    def _properties(self, uses: Use, expires: int | None) -> bytes:
        expiry = b"" if expires is None else subpacket(9, (expires - self.created).to_bytes(4))
        return subpacket(27, bytes([uses])) + expiry
