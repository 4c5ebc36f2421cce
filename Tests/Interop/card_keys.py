"""The keys of the simulated OpenPGP card, and their encodings. Sections are those of its specification, version 3.3.1.

Whatever a card would reject raises ValueError.
"""

from collections.abc import Iterator

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa, utils, x25519
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

Key = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey | x25519.X25519PrivateKey

RSA, ECDH, ECDSA, EDDSA = 1, 18, 19, 22
RSA_SIZES = {"rsa2048": 2048, "rsa3072": 3072, "rsa4096": 4096}
CURVES = {"nistp256": (ec.SECP256R1(), hashes.SHA256()), "nistp384": (ec.SECP384R1(), hashes.SHA384())}
OIDS = {
    "nistp256": "2A8648CE3D030107",
    "nistp384": "2B81040022",
    "ed25519": "2B06010401DA470F01",
    "cv25519": "2B060104019755010501",
}


def number(data: bytes) -> int:
    return int.from_bytes(data, "big")


def octets(value: int, size: int | None = None) -> bytes:
    return value.to_bytes(size or (value.bit_length() + 7) // 8, "big")


def tlv(tag: int, value: bytes) -> bytes:
    """Encodes a data object (4.4.4)."""
    length = octets(len(value)) or b"\0"
    return octets(tag) + (b"" if len(value) < 0x80 else bytes([0x80 + len(length)])) + length + value


def split(data: bytes, size: int) -> tuple[bytes, bytes]:
    if len(data) < size:
        raise ValueError("the data is cut short")
    return data[:size], data[size:]


def split_header(data: bytes) -> tuple[int, int, bytes]:
    """Returns the first tag, its length, and all that follows them."""
    tag, data = split(data, 2 if number(data[:1]) & 0x1F == 0x1F else 1)
    length, data = split(data, 1)
    if length[0] >= 0x80:
        length, data = split(data, length[0] - 0x80)
    return number(tag), number(length), data


def objects(data: bytes) -> dict[int, bytes]:
    """Returns the values of consecutive data objects by their tags."""
    found = {}
    while data:
        tag, length, data = split_header(data)
        found[tag], data = split(data, length)
    return found


def key_parts(template: bytes, data: bytes) -> Iterator[tuple[int, bytes]]:
    """Cuts the data of an imported key as its template says (4.4.3.9)."""
    while template:
        tag, length, template = split_header(template)
        part, data = split(data, length)
        yield tag, part
    if data:
        raise ValueError("the key is longer than its template")


def attributes(algorithm: str, decrypts: bool, rsa_with_crt: bool) -> bytes:
    """Encodes an algorithm's attributes (4.4.3.7)."""
    if algorithm in RSA_SIZES:
        return bytes([RSA]) + octets(RSA_SIZES[algorithm], 2) + octets(32, 2) + bytes([3 if rsa_with_crt else 0])
    identifier = {"ed25519": EDDSA, "cv25519": ECDH}.get(algorithm, ECDH if decrypts else ECDSA)
    return bytes([identifier]) + bytes.fromhex(OIDS[algorithm])


def generate(algorithm: str) -> Key:
    if algorithm in RSA_SIZES:
        return rsa.generate_private_key(65537, RSA_SIZES[algorithm])
    if algorithm in CURVES:
        return ec.generate_private_key(CURVES[algorithm][0])
    return (ed25519.Ed25519PrivateKey if algorithm == "ed25519" else x25519.X25519PrivateKey).generate()


def load(algorithm: str, parts: dict[int, bytes], rsa_with_crt: bool) -> Key:
    """Makes a key of imported parts, which must be those that the attributes ask for."""
    if algorithm in RSA_SIZES:
        return load_rsa(RSA_SIZES[algorithm], parts, rsa_with_crt)
    size = CURVES[algorithm][0].key_size // 8 if algorithm in CURVES else 32
    if list(parts) not in ([0x92], [0x92, 0x99]) or len(parts[0x92]) != size:
        raise ValueError("the scalar is missing, or not of the field's size")
    if algorithm in CURVES:
        return ec.derive_private_key(number(parts[0x92]), CURVES[algorithm][0])
    if algorithm == "ed25519":
        return ed25519.Ed25519PrivateKey.from_private_bytes(parts[0x92])
    # The card takes the scalar big-endian, and RFC 7748 has it little-endian.
    return x25519.X25519PrivateKey.from_private_bytes(parts[0x92][::-1])


def load_rsa(size: int, parts: dict[int, bytes], with_crt: bool) -> Key:
    if list(parts) != list(range(0x91, 0x98 if with_crt else 0x94)):
        raise ValueError("the parts are not those of the import format")
    e, p, q, *others = map(number, parts.values())
    if (p * q).bit_length() != size or not len(parts[0x92]) == len(parts[0x93]) == size // 16:
        raise ValueError("the key is not of the size in the attributes")
    d = pow(e, -1, (p - 1) * (q - 1))
    inverse, dp, dq = pow(q, -1, p), d % (p - 1), d % (q - 1)
    if with_crt and others != [inverse, dp, dq, p * q]:
        raise ValueError("the parts contradict each other")
    numbers = rsa.RSAPrivateNumbers(p, q, d, dp, dq, inverse, rsa.RSAPublicNumbers(e, p * q))
    return numbers.private_key(unsafe_skip_rsa_key_validation=True)


def public_template(key: Key) -> bytes:
    """Encodes the public half (7.2.14)."""
    public = key.public_key()
    if isinstance(key, rsa.RSAPrivateKey):
        numbers = public.public_numbers()
        return tlv(0x7F49, tlv(0x81, octets(numbers.n)) + tlv(0x82, octets(numbers.e)))
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return tlv(0x7F49, tlv(0x86, public.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)))
    return tlv(0x7F49, tlv(0x86, public.public_bytes_raw()))


def raw_rsa(key: rsa.RSAPrivateKey, block: bytes) -> bytes:
    """The library neither signs an arbitrary DigestInfo nor reports bad padding, and a card does both."""
    numbers = key.private_numbers()
    if len(block) != key.key_size // 8 or number(block) >= numbers.public_numbers.n:
        raise ValueError("the block does not fit the modulus")
    by_p, by_q = pow(number(block), numbers.dmp1, numbers.p), pow(number(block), numbers.dmq1, numbers.q)
    return octets(by_q + (by_p - by_q) * numbers.iqmp % numbers.p * numbers.q, len(block))


def sign(key: Key, data: bytes) -> bytes:
    """Signs a DigestInfo with RSA, and a digest otherwise (7.2.10)."""
    if isinstance(key, rsa.RSAPrivateKey):
        size = key.key_size // 8
        if len(data) > 0.4 * size:
            raise ValueError("the DigestInfo is too long")
        return raw_rsa(key, b"\0\1" + (b"\0" + data).rjust(size - 2, b"\xff"))
    if isinstance(key, ec.EllipticCurvePrivateKey):
        (digest,) = (digest for curve, digest in CURVES.values() if curve.name == key.curve.name)
        size = digest.digest_size
        signature = key.sign(data[:size].rjust(size, b"\0"), ec.ECDSA(utils.Prehashed(digest)))
        return b"".join(octets(half, size) for half in utils.decode_dss_signature(signature))
    return key.sign(data)


def decipher(key: Key, data: bytes) -> bytes:
    """Returns the message with RSA, and the shared secret otherwise (7.2.11)."""
    if isinstance(key, rsa.RSAPrivateKey):
        block = raw_rsa(key, data[1:])
        padding, separator, message = block[2:].partition(b"\0")
        if data[0] != 0 or block[:2] != b"\0\2" or len(padding) < 8 or not separator:
            raise ValueError("the padding is bad")
        return message
    for tag in [0xA6, 0x7F49, 0x86]:
        data = objects(data).get(tag, b"")
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return key.exchange(ec.ECDH(), ec.EllipticCurvePublicKey.from_encoded_point(key.curve, data))
    return key.exchange(x25519.X25519PublicKey.from_public_bytes(data))
