"""An OpenPGP card, version 3.4, whose state and faults a test controls.

Sections are those of "Functional Specification of the OpenPGP application on ISO Smart Card Operating Systems", 3.3.1.
The card has no secure messaging, AES, certificates or private data objects.
"""

import hashlib
import os
from dataclasses import dataclass, field
from functools import reduce
from operator import xor

import card_keys
from card_keys import Key, number, objects, octets, tlv

PIN, ADMIN_PIN = "123456", "12345678"
APPLICATION = bytes.fromhex("D27600012401")
# These are the numbers by which VERIFY names the PIN for signing, the same PIN for other uses, and the admin PIN.
SIGNING, OTHER_USES, ADMIN = 0x81, 0x82, 0x83

# A test names commands by the start of their INS, P1 and P2.
SELECT, VERIFY, CHANGE_PIN, UNBLOCK, GET_DATA, PUT_DATA, GET_RESPONSE = "A4", "2000", "24", "2C", "CA", "DA", "C0"
GENERATE, READ_PUBLIC_KEY, IMPORT, SIGN, DECIPHER, AUTHENTICATE = "4780", "4781", "DB3FFF", "2A9E9A", "2A8086", "88"
LOG_OUT, TERMINATE, ACTIVATE = "20FF", "E6", "44"

OK, MORE_DATA, TERMINATED, TRIES_LEFT, NO_TOUCH, WRONG_LENGTH = 0x9000, 0x6100, 0x6285, 0x63C0, 0x6600, 0x6700
CHAIN_UNFINISHED, NO_CHAINING, NOT_VERIFIED, BLOCKED, NOT_NOW = 0x6883, 0x6884, 0x6982, 0x6983, 0x6985
WRONG_DATA, NO_APPLICATION, NOT_FOUND, WRONG_PARAMETERS = 0x6A80, 0x6A82, 0x6A88, 0x6B00
UNKNOWN_INSTRUCTION, UNKNOWN_CLASS = 0x6D00, 0x6E00

LONGEST_PIN, LONGEST_APDU = 127, 2048
KDF_OFF = tlv(0x81, b"\0")


class Refusal(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


class CardPulled(Exception):
    """Tells the reader that the card has left it in the middle of a command."""


def require(condition: object, status: int) -> None:
    if not condition:
        raise Refusal(status)


def derived(pin: bytes, salt: bytes, count: int) -> bytes:
    """Returns what stands for a PIN once the KDF is set up (4.3.2)."""
    unit = salt + pin
    return hashlib.sha256((unit * (count // len(unit) + 1))[: max(count, len(unit))]).digest()


@dataclass
class Command:
    """One APDU. `header` is its INS, P1 and P2 in hexadecimal, and `status` stays None unless it is answered."""

    cla: int
    ins: int
    p1: int
    p2: int
    data: bytes
    expected_size: int
    is_extended: bool
    status: int | None = None

    @classmethod
    def parse(cls, apdu: bytes) -> "Command":
        require(len(apdu) >= 4, WRONG_LENGTH)
        is_extended = len(apdu) > 5 and apdu[4] == 0
        width, body, data = (2, apdu[5:], b"") if is_extended else (1, apdu[4:], b"")
        if len(body) > width:
            size = number(body[:width])
            data, body = body[width : width + size], body[width + size :]
            require(len(data) == size > 0, WRONG_LENGTH)
        require(len(body) in (0, width), WRONG_LENGTH)
        return cls(*apdu[:4], data, number(body) or 256**width, is_extended)

    @property
    def header(self) -> str:
        return bytes([self.ins, self.p1, self.p2]).hex().upper()


@dataclass
class Password:
    value: bytes
    shortest: int
    tries: int = 3

    def change(self, value: bytes) -> None:
        require(self.shortest <= len(value) <= LONGEST_PIN, WRONG_LENGTH)
        self.value, self.tries = value, 3


@dataclass
class Slot:
    """`origin` is 0 without a key, 1 if it was generated and 2 if imported. `touch` is 0 off, 1 on or 2 permanent."""

    algorithm: str = "rsa2048"
    key: Key | None = None
    origin: int = 0
    fingerprint: bytes = bytes(20)
    created: int = 0
    touch: int = 0


@dataclass(eq=False)
class SimulatedCard:
    """A card as it leaves the factory. Every attribute may be changed while it is in a reader."""

    serial: int = 1
    extended_lengths: bool = True
    chaining: bool = True
    # A wrong PIN is answered with 63Cx if this is set, and with 6982 otherwise.
    reports_tries: bool = False
    # RSA keys are imported with their CRT parts and modulus if this is set, and as e, p and q otherwise.
    rsa_with_crt: bool = False
    # GET DATA includes a template's own tag in 4.4.1, and leaves it out in 7.2.6.
    wraps_templates: bool = True
    one_signature_per_pin: bool = False
    is_touched: bool = True

    # The card leaves the reader once, before or after it carries out the command that is named.
    pull_at: str | None = None
    pull_after: str | None = None
    signs_wrongly: bool = False
    stores_another_key: bool = False
    # Each command that is named here gets these bytes, status included, and is not carried out.
    forced_responses: dict[str, bytes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.log: list[Command] = []
        self.erase()
        self.reset()

    def erase(self) -> None:
        self.slots = self.signing, self.decryption, self.authentication = Slot(), Slot(), Slot()
        self.pin, self.admin_pin = Password(PIN.encode(), 6), Password(ADMIN_PIN.encode(), 8)
        self.reset_code = Password(b"", 8, tries=0)
        self.signature_count = 0
        self.stored = {0x5B: b"", 0x5E: b"", 0x5F2D: b"en", 0x5F35: b"9", 0x5F50: b"", 0xF9: KDF_OFF}
        self.verified: set[int] = set()
        self.is_terminated = False

    def set_up_kdf(self, count: int = 100_000) -> None:
        """Writes the KDF-DO in GnuPG's layout, and keeps the present PINs, which must be plain."""
        salts = {tag: os.urandom(8) for tag in [0x84, 0x85, 0x86]}
        for password, salt in zip([self.pin, self.reset_code, self.admin_pin], salts.values(), strict=True):
            password.value = password.value and derived(password.value, salt, count)
        initial = {0x87: derived(PIN.encode(), salts[0x84], count)}
        initial[0x88] = derived(ADMIN_PIN.encode(), salts[0x86], count)
        parts = {0x81: b"\3", 0x82: b"\x08", 0x83: octets(count, 4)} | salts | initial
        self.stored[0xF9] = b"".join(tlv(*part) for part in parts.items())

    def received(self, name: str) -> list[Command]:
        """Returns the logged commands of one kind. Only the last part of a chain counts."""
        return [command for command in self.log if command.header.startswith(name) and command.cla != 0x10]

    @property
    def pin_attempts(self) -> list[int]:
        """The number of the PIN in each VERIFY that carried one."""
        return [command.p2 for command in self.received(VERIFY) if command.data]

    @property
    def identifier(self) -> bytes:
        """The AID, with the manufacturer that is reserved for tests (4.2.1)."""
        return APPLICATION + b"\3\4\xff\xff" + octets(self.serial, 4) + bytes(2)

    @property
    def historical_bytes(self) -> bytes:
        """The card's capabilities and its life cycle status (6)."""
        lengths = 0x80 * self.chaining + 0x40 * self.extended_lengths
        return bytes([0, 0x31, 0xC1, 0x73, 0xC0, 1, lengths, 3 if self.is_terminated else 5, 0x90, 0])

    def reset(self) -> bytes:
        """Ends the session, and returns an answer to reset that offers T=1."""
        self.verified.clear()
        self.is_selected = False
        self.chain: list[Command] = []
        self.unsent = b""
        answer = bytes([0x80 + len(self.historical_bytes), 1]) + self.historical_bytes
        return b"\x3b" + answer + bytes([reduce(xor, answer)])

    def transmit(self, apdu: bytes) -> bytes:
        try:
            command = Command.parse(apdu)
        except Refusal as refusal:
            return octets(refusal.status)
        self.log.append(command)
        if self.pull_at and command.header.startswith(self.pull_at):
            self.pull_at = None
            raise CardPulled
        response = self.respond(command)
        if self.pull_after and command.header.startswith(self.pull_after) and command.cla != 0x10:
            self.pull_after = None
            raise CardPulled
        command.status = number(response[-2:])
        return response

    def respond(self, command: Command) -> bytes:
        """Joins chained commands (7.7), and sends a long response in parts (7.2.9)."""
        chain, unsent, self.chain, self.unsent = self.chain, self.unsent, [], b""
        for name, response in self.forced_responses.items():
            if command.header.startswith(name):
                return response
        try:
            require(command.cla in (0, 0x10), UNKNOWN_CLASS)
            require(self.extended_lengths or not command.is_extended, WRONG_LENGTH)
            require(len(command.data) <= LONGEST_APDU, WRONG_LENGTH)
            require(all(part.header == command.header for part in chain), CHAIN_UNFINISHED)
            if command.cla == 0x10:
                require(self.chaining, NO_CHAINING)
                self.chain, data = [*chain, command], b""
            elif command.header.startswith(GET_RESPONSE):
                require(unsent, NOT_NOW)
                data = unsent
            else:
                data = self.execute(command, b"".join(part.data for part in [*chain, command])) or b""
        except Refusal as refusal:
            return octets(refusal.status)
        except ValueError:
            return octets(WRONG_DATA)
        data, self.unsent = data[: command.expected_size], data[command.expected_size :]
        return data + octets(MORE_DATA + min(len(self.unsent), 256) % 256 if self.unsent else OK)

    def execute(self, command: Command, data: bytes) -> bytes | None:
        if command.header.startswith(SELECT):
            return self.select(command.p1, data)
        require(self.is_selected, UNKNOWN_INSTRUCTION)
        require(not self.is_terminated or command.header.startswith(ACTIVATE), TERMINATED)
        tag = command.p1 << 8 | command.p2
        actions = {
            GET_DATA: lambda: self.get_data(tag),
            PUT_DATA: lambda: self.put_data(tag, data),
            VERIFY: lambda: self.verify(command.p2, data),
            LOG_OUT: lambda: self.log_out(command.p2, data),
            CHANGE_PIN: lambda: self.change_pin(tag, data),
            UNBLOCK: lambda: self.unblock(tag, data),
            GENERATE: lambda: self.generate(self.slot_in(objects(data))),
            READ_PUBLIC_KEY: lambda: self.public_key(self.slot_in(objects(data))),
            IMPORT: lambda: self.import_key(objects(objects(data).get(0x4D, b""))),
            SIGN: lambda: self.sign(data),
            DECIPHER: lambda: card_keys.decipher(self.usable_key(self.decryption, OTHER_USES), data),
            AUTHENTICATE: lambda: self.signature(self.usable_key(self.authentication, OTHER_USES), data),
            TERMINATE: self.terminate,
            ACTIVATE: lambda: self.erase() if self.is_terminated else None,
        }
        for name, action in actions.items():
            if command.header.startswith(name):
                return action()
        is_known = any(name[:2] == command.header[:2] for name in actions)
        raise Refusal(WRONG_PARAMETERS if is_known else UNKNOWN_INSTRUCTION)

    def select(self, method: int, name: bytes) -> None:
        """Selecting the application again keeps its PINs verified (4.3)."""
        require(method == 4 and len(name) >= 5 and self.identifier.startswith(name), NO_APPLICATION)
        self.is_selected = True
        require(not self.is_terminated, TERMINATED)

    def terminate(self) -> None:
        require(ADMIN in self.verified or self.admin_pin.tries == 0, NOT_VERIFIED)
        self.is_terminated = True

    def attributes(self, slot: Slot, algorithm: str) -> bytes:
        return card_keys.attributes(algorithm, slot is self.decryption, self.rsa_with_crt)

    def get_data(self, tag: int) -> bytes:
        """Reads a data object (4.4.1). Key information, DE, is new in version 3.4."""
        tries = [password.tries for password in [self.pin, self.reset_code, self.admin_pin]]
        values = self.stored | {
            0x4F: self.identifier,
            0x5F52: self.historical_bytes,
            0x7F74: tlv(0x81, b"\x20"),
            0x93: octets(self.signature_count, 3),
            # The card imports keys, has a KDF-DO, and lets its PIN status and its algorithms be changed (4.4.3.6).
            0xC0: bytes.fromhex("35 00 0000 0000 00FF 00 00"),
            0xC4: bytes([not self.one_signature_per_pin, *[LONGEST_PIN] * 3, *tries]),
            0xC5: b"".join(slot.fingerprint for slot in self.slots),
            0xC6: bytes(60),
            0xCD: b"".join(octets(slot.created, 4) for slot in self.slots),
            0xDE: b"".join(bytes([reference, slot.origin]) for reference, slot in enumerate(self.slots, 1)),
        }
        if self.extended_lengths:
            values[0x7F66] = tlv(2, octets(LONGEST_APDU)) * 2
        for index, slot in enumerate(self.slots):
            values |= {0xC1 + index: self.attributes(slot, slot.algorithm), 0xD6 + index: bytes([slot.touch, 0x20])}
        templates = {
            0x65: [0x5B, 0x5F2D, 0x5F35],
            0x73: [*range(0xC0, 0xC7), 0xCD, 0xDE, 0xD6, 0xD7, 0xD8],
            0x6E: [0x4F, 0x5F52, 0x7F66, 0x7F74, 0x73],
            0x7A: [0x93],
        }
        for template, members in templates.items():
            values[template] = b"".join(tlv(member, values[member]) for member in members if member in values)
        require(tag in values, NOT_FOUND)
        return tlv(tag, values[tag]) if tag in templates and self.wraps_templates else values[tag]

    def put_data(self, tag: int, data: bytes) -> None:
        """Writes a data object (4.4.2)."""
        require(ADMIN in self.verified, NOT_VERIFIED)
        if tag in (0xC1, 0xC2, 0xC3):
            self.set_algorithm(self.slots[tag - 0xC1], data)
        elif tag == 0xC4:
            require(len(data) in (1, 4) and data[0] <= 1, WRONG_DATA)
            self.one_signature_per_pin = data[0] == 0
        elif tag in (0xC7, 0xC8, 0xC9):
            require(len(data) == 20, WRONG_LENGTH)
            self.slots[tag - 0xC7].fingerprint = data
        elif tag in (0xCE, 0xCF, 0xD0):
            require(len(data) == 4, WRONG_LENGTH)
            self.slots[tag - 0xCE].created = number(data)
        elif tag == 0xD3 and data:
            self.reset_code.change(data)
        elif tag == 0xD3:
            self.reset_code.value, self.reset_code.tries = b"", 0
        elif tag in (0xD6, 0xD7, 0xD8):
            require(len(data) == 2 and data[0] <= 2, WRONG_DATA)
            require(self.slots[tag - 0xD6].touch != 2, NOT_NOW)
            self.slots[tag - 0xD6].touch = data[0]
        elif tag == 0xF9:
            # GnuPG's kdf-setup counts on the card to take the initial PINs from this object.
            parts = objects(data)
            self.pin.change(parts.get(0x87, PIN.encode()))
            self.admin_pin.change(parts.get(0x88, ADMIN_PIN.encode()))
            self.stored[tag] = data or KDF_OFF
        else:
            require(tag in self.stored, NOT_FOUND)
            require(len(data) <= {0x5B: 39, 0x5F2D: 8, 0x5F35: 1}.get(tag, 255), WRONG_LENGTH)
            self.stored[tag] = data

    def set_algorithm(self, slot: Slot, data: bytes) -> None:
        """A change deletes the key. The card keeps its own size of RSA exponent and its own import format."""
        unfit = "ed25519" if slot is self.decryption else "cv25519"
        known = {self.attributes(slot, name): name for name in [*card_keys.RSA_SIZES, *card_keys.OIDS] if name != unfit}
        if len(data) == 6 and data[0] == card_keys.RSA:
            data = data[:3] + self.attributes(slot, "rsa2048")[3:]
        require(data in known, WRONG_DATA)
        if known[data] != slot.algorithm:
            slot.algorithm, slot.key, slot.origin = known[data], None, 0

    def password(self, reference: int) -> Password:
        require(reference in (SIGNING, OTHER_USES, ADMIN), WRONG_PARAMETERS)
        return self.admin_pin if reference == ADMIN else self.pin

    def check(self, password: Password, given: bytes) -> None:
        require(password.tries, BLOCKED)
        if given != password.value:
            password.tries -= 1
            self.verified = {reference for reference in self.verified if self.password(reference) is not password}
            raise Refusal(TRIES_LEFT + password.tries if self.reports_tries else NOT_VERIFIED)
        password.tries = 3

    def verify(self, reference: int, data: bytes) -> None:
        """Without data, this only reports, and costs no try (7.2.2)."""
        password = self.password(reference)
        if data:
            self.check(password, data)
            self.verified.add(reference)
        require(reference in self.verified, TRIES_LEFT + password.tries)

    def log_out(self, reference: int, data: bytes) -> None:
        self.password(reference)
        require(not data, WRONG_LENGTH)
        self.verified.discard(reference)

    def change_pin(self, parameters: int, data: bytes) -> None:
        require(parameters in (SIGNING, ADMIN), WRONG_PARAMETERS)
        password = self.password(parameters)
        self.check(password, data[: len(password.value)])
        password.change(data[len(password.value) :])

    def unblock(self, parameters: int, data: bytes) -> None:
        """Sets the PIN with the reset code, or after the admin PIN (7.2.4)."""
        require(parameters in (0x0081, 0x0281), WRONG_PARAMETERS)
        if parameters == 0x0081:
            self.check(self.reset_code, data[: len(self.reset_code.value)])
            data = data[len(self.reset_code.value) :]
        else:
            require(ADMIN in self.verified, NOT_VERIFIED)
        self.pin.change(data)

    def slot_in(self, parts: dict[int, bytes]) -> Slot:
        """Returns the slot that the leading control reference template names."""
        slot = dict(zip([0xB6, 0xB8, 0xA4], self.slots, strict=True)).get(next(iter(parts), None))
        require(slot, WRONG_DATA)
        return slot

    def store(self, slot: Slot, key: Key, origin: int) -> None:
        slot.key, slot.origin = key, origin
        if slot is self.signing:
            self.signature_count = 0

    def generate(self, slot: Slot) -> bytes:
        require(ADMIN in self.verified, NOT_VERIFIED)
        self.store(slot, card_keys.generate(slot.algorithm), origin=1)
        return self.public_key(slot)

    def public_key(self, slot: Slot) -> bytes:
        require(slot.key, NOT_FOUND)
        return card_keys.public_template(slot.key)

    def import_key(self, parts: dict[int, bytes]) -> None:
        require(ADMIN in self.verified, NOT_VERIFIED)
        slot = self.slot_in(parts)
        key_parts = dict(card_keys.key_parts(parts.get(0x7F48, b""), parts.get(0x5F48, b"")))
        key = card_keys.load(slot.algorithm, key_parts, self.rsa_with_crt)
        self.store(slot, card_keys.generate(slot.algorithm) if self.stores_another_key else key, origin=2)

    def usable_key(self, slot: Slot, reference: int) -> Key:
        require(reference in self.verified, NOT_VERIFIED)
        require(slot.key, NOT_FOUND)
        require(self.is_touched or not slot.touch, NO_TOUCH)
        return slot.key

    def signature(self, key: Key, data: bytes) -> bytes:
        """A wrong signature is well formed, but covers other data."""
        require(data, WRONG_LENGTH)
        return card_keys.sign(key, bytes(byte ^ 1 for byte in data) if self.signs_wrongly else data)

    def sign(self, data: bytes) -> bytes:
        signature = self.signature(self.usable_key(self.signing, SIGNING), data)
        self.signature_count += 1
        if self.one_signature_per_pin:
            self.verified.discard(SIGNING)
        return signature
