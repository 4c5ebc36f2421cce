"""Random lives of a certificate, and the files in which others get to see them."""

import random
import time
from dataclasses import dataclass, field
from enum import Enum

from packets import PRIMARY_USER_ID, Key, Reason, Tag, Use, packet
from programs import DAY, LETTER

HOUR = 60 * 60
# Every other time is at least six hours from this one, so no verdict changes while the tests run.
NOW = int(time.time())

Kind = Enum("Kind", ["BINDING", "REVOCATION", "DESIGNATION"])
# The primary key, a subkey or a user ID.
Part = Key | str


@dataclass(frozen=True)
class Statement:
    """A signature over a part of the certificate, and what it says."""

    kind: Kind
    part: Part
    at: int
    packet: bytes = field(repr=False)
    expires: int | None = None
    # Whether a binding lets its key sign: by the key flags on a user ID, by the back-signature on a subkey.
    signs: bool = False
    is_primary: bool = False
    reason: Reason | None = None
    by_revoker: bool = False


@dataclass(frozen=True)
class Signed:
    """A detached signature over `LETTER`."""

    key: Key
    at: int

    @property
    def packet(self) -> bytes:
        return self.key.sign(LETTER, self.at)


# Is this signature good? Is a message encrypted to this subkey?
Question = Signed | Key


class History:
    """What Ann has done with her key on some of a hundred days. The judges' clocks stand on one of those days.

    `statements` are those that reach the judges, and `files` bring them in pieces and in any order.
    """

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self._random = chance = random.Random(seed)
        self._today = chance.choice([100, 100, chance.randint(20, 100)])
        self.key = Key(f"Ann {seed}", self._time(0))
        self.revoker = Key(f"Rob {seed}", self._time(-1))
        self.user_ids: list[str] = []
        self.subkeys: list[Key] = []
        self.statements: list[Statement] = []

        for _ in range(chance.randint(1, 2)):
            self._add_user_id(0)
        self._add_subkey(0, encrypts=True)
        self._add_subkey(0, encrypts=False)
        # A history keeps to one theme, so that changes which bear on each other come together.
        about_user_ids = [self._add_user_id, self._renew_user_id, self._revoke_user_id]
        about_subkeys = [self._add_any_subkey, self._renew_subkey, self._revoke_subkey, self._renew_all]
        about_the_key = [self._renew_all, self._renew_all, self._revoke_key, self._use_revoker, self._use_revoker]
        themes = [about_user_ids, about_subkeys, about_the_key, about_user_ids + about_subkeys + about_the_key]
        changes = chance.choice(themes)
        for day in sorted(chance.sample(range(1, 100), chance.randint(1, 7))):
            chance.choice(changes)(day)

        loss = chance.choice([0, 0, 0.1, 0.25])
        self.statements = [each for each in self.statements if chance.random() >= loss]
        # Anyone can cut off the user IDs, which matters most where a Direct Key signature is left.
        if chance.random() < (0.2 if self.about(self.key, Kind.DESIGNATION) else 0.05):
            unbound = [each for text in self.user_ids for each in self.about(text, Kind.BINDING)]
            self.statements = [each for each in self.statements if each not in unbound]
        self.has_revoker = chance.random() < 0.8
        self.files = self._scatter()
        signers = [self.key, *(each for each in self.subkeys if not each.encrypts)]
        days = chance.sample(range(-2, self._today + 5), 5)
        self.signatures = [Signed(chance.choice(signers), self._time(day) + 3 * HOUR) for day in days]

    @property
    def encrypting(self) -> list[Key]:
        return [each for each in self.subkeys if each.encrypts]

    @property
    def questions(self) -> list[Question]:
        return [*self.signatures, *self.encrypting]

    def about(self, part: Part, kind: Kind) -> list[Statement]:
        """The oldest first."""
        return [each for each in self.statements if each.part == part and each.kind == kind]

    def __str__(self) -> str:
        day = self._day
        lines = [f"seed {self.seed}, judged on {day(NOW)}, {'with' if self.has_revoker else 'without'} Rob's key"]
        for each in self.statements:
            marks = [name for name in ["signs", "is_primary", "by_revoker"] if getattr(each, name)]
            marks += [f"until {day(each.expires)}"] if each.expires else []
            marks += [each.reason.name] if each.reason is not None else []
            lines.append(f"{day(each.at)}: {each.kind.name} of {getattr(each.part, 'name', each.part)} {marks}")
        return "\n".join(lines)

    def describe(self, question: Question) -> str:
        if isinstance(question, Key):
            return f"is a message encrypted to {question.name}?"
        return f"is the signature by {question.key.name} of {self._day(question.at)} good?"

    def _day(self, moment: int) -> str:
        return f"day {(moment - self._time(0)) / DAY:.1f}"

    def _time(self, day: int) -> int:
        return NOW + (day - self._today) * DAY - 12 * HOUR

    def _expiry(self, day: int) -> int | None:
        days = self._random.choice([None, None, 200, self._random.randint(5, 40), self._random.randint(20, 100)])
        return days and self._time(day + days) + 6 * HOUR

    def _bind(self, part: Part, day: int, expires: int | None) -> None:
        signs, is_primary = self._random.random() < 0.92, self._random.random() < 0.25
        if isinstance(part, Key):
            at, signs, is_primary = self._time(day), signs and not part.encrypts, False
            made = self.key.binding(part, at, expires, consents=signs)
        else:
            # No two user IDs are bound in the same second, where RFC 9580 leaves the choice open.
            at, uses = self._time(day) + self.user_ids.index(part), Use.CERTIFY | Use.SIGN * signs
            made = self.key.certification(part, at, expires, Use(uses), PRIMARY_USER_ID * is_primary)
        self.statements.append(Statement(Kind.BINDING, part, at, made, expires, signs, is_primary))

    def _add_user_id(self, day: int) -> None:
        self.user_ids.append(f"Ann <ann{len(self.user_ids)}@example.org>")
        self._bind(self.user_ids[-1], day, self._expiry(day))

    def _add_subkey(self, day: int, encrypts: bool) -> None:
        self.subkeys.append(Key(f"subkey {len(self.subkeys)} of Ann {self.seed}", self._time(day), encrypts))
        self._bind(self.subkeys[-1], day, self._expiry(day))

    def _add_any_subkey(self, day: int) -> None:
        self._add_subkey(day, encrypts=self._random.random() < 0.6)

    def _renew_all(self, day: int) -> None:
        expires = self._expiry(day)
        for part in [*self.user_ids, *self.subkeys]:
            if not self.about(part, Kind.REVOCATION):
                self._bind(part, day, expires)

    def _renew_user_id(self, day: int) -> None:
        self._bind(self._random.choice(self.user_ids), day, self._expiry(day))

    def _renew_subkey(self, day: int) -> None:
        self._bind(self._random.choice(self.subkeys), day, self._expiry(day))

    def _revoke_key(self, day: int) -> None:
        self._revoke(self.key, day)

    def _revoke_user_id(self, day: int) -> None:
        self._revoke(self._random.choice(self.user_ids), day)

    def _revoke_subkey(self, day: int) -> None:
        self._revoke(self._random.choice(self.subkeys), day)

    def _revoke(self, part: Part, day: int, by_revoker: bool = False) -> None:
        reason = self._random.choice([None, *Reason, Reason.SUPERSEDED, Reason.RETIRED])
        at, of = self._time(day), None if part is self.key else part
        made = self.key.revocation(at, reason, of, self.revoker if by_revoker else None)
        self.statements.append(Statement(Kind.REVOCATION, part, at, made, reason=reason, by_revoker=by_revoker))

    def _use_revoker(self, day: int) -> None:
        """Rob is named as a revoker, or revokes something, or both."""
        if self._random.random() < 0.7:
            at = self._time(day) - HOUR
            self.statements.append(Statement(Kind.DESIGNATION, self.key, at, self.key.designation(self.revoker, at)))
        if self._random.random() < 0.7:
            self._revoke(self._random.choice([self.key, self.key, *self.subkeys[:2]]), day, by_revoker=True)

    def _scatter(self) -> list[bytes]:
        """Copies of the certificate and revocation certificates, which share the statements, and perhaps Rob's key."""
        chance = self._random
        copies: list[list[Statement]] = [[] for _ in range(chance.randint(1, 3))]
        loose: list[bytes] = []
        for each in self.statements:
            if each in self.about(self.key, Kind.REVOCATION) and not each.by_revoker and chance.random() < 0.4:
                loose.append(each.packet)
                continue
            for copy in chance.sample(copies, chance.randint(1, len(copies))):
                copy.append(each)
        files = [self._copy(chance.sample(copy, len(copy))) for copy in copies]
        files += loose + [self.revoker.certificate("Rob <rob@example.org>")] * self.has_revoker
        return chance.sample(files, len(files))

    def _copy(self, statements: list[Statement]) -> bytes:
        """A certificate, in which some parts may have no signature, and a self-signature may be out of its place."""
        parts = [(self.key, self.key.public())]
        parts += self._some([(each, packet(Tag.USER_ID, each.encode())) for each in self.user_ids], statements)
        parts += self._some([(each, each.public(Tag.PUBLIC_SUBKEY)) for each in self.subkeys], statements)
        places = {each: each.part for each in statements}
        for each in statements:
            if each.part is not self.key and not each.by_revoker and self._random.random() < 0.04:
                places[each] = self._random.choice(parts[1:])[0]
        return b"".join(head + b"".join(each.packet for each in places if places[each] == part) for part, head in parts)

    def _some(self, parts: list[tuple[Part, bytes]], statements: list[Statement]) -> list[tuple[Part, bytes]]:
        signed = {each.part for each in statements}
        kept = [each for each in parts if each[0] in signed or self._random.random() < 0.5]
        return self._random.sample(kept, len(kept))
