"""The key commands of cypher in gpg's place, compared with GnuPG's on the same command lines."""

import re
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pytest

from differential import STAND_INS, Pair, Result, Side
from packets import Key, Tag, counted, packet, subpacket
from programs import CYPHER, DAY, PASSWORD, STARTED, GnuPG, flipped, user_id
from web import Web

# GnuPG writes these whenever it looks at a key.
CHATTER = ["KEY_CONSIDERED", "KEYEXPIRED", "PROGRESS"]
GPG = "gpg --batch --pinentry-mode loopback --passphrase ''"
LOCKING = f"gpg --batch --pinentry-mode loopback --passphrase '{PASSWORD}'"
THEN = STARTED - 10 * DAY
ANN, BOB, CAT, OLD, GONE = (Key(name, THEN) for name in ["Ann", "Bob", "Cat", "Old", "Gone"])
SPARE = Key("spare", THEN, encrypts=True)
ALGORITHMS = {
    "Rsa": ("rsa2048", "rsa2048"),
    "Nist": ("nistp256", "nistp521"),
    "Brainpool": ("brainpoolP256r1", "brainpoolP384r1"),
    "Dsa": ("dsa2048", "elg2048"),
}


def certification(by: Key, of: Key, text: str) -> bytes:
    return by.signature(0x10, of.framed + b"\xb4" + counted(text.encode(), 4), THEN + 9)


def whole(key: Key, secret: bool = False) -> bytes:
    return key.certificate(user_id(key.name), secret)


# Cat has a primary, a certified and a revoked user ID, and an expired, a revoked and a signing subkey.
CAT_PARTS = [
    CAT.public(),
    packet(Tag.USER_ID, user_id("Cat").encode()) + CAT.certification(user_id("Cat"), THEN, more=subpacket(25, b"\1")),
    CAT.user_id("Käthe: \\ <k@example.org>", THEN + 1) + certification(ANN, CAT, "Käthe: \\ <k@example.org>"),
    CAT.user_id(user_id("Kit"), THEN) + CAT.revocation(THEN + 5, 32, of=user_id("Kit")),
    CAT.subkey(Key("expired", THEN, encrypts=True), THEN, THEN + DAY),
    CAT.subkey(SPARE, THEN) + CAT.revocation(THEN + 5, 1, of=SPARE),
    CAT.subkey(Key("signs", THEN), THEN, THEN + 900 * DAY),
]
FILES = {
    "ann": whole(ANN),
    "ann.secret": whole(ANN, secret=True),
    "bob": whole(BOB),
    "bob.revocation": BOB.revocation(THEN + 5, 2),
    "bob.name": BOB.public() + BOB.user_id(user_id("Robert"), THEN + 1),
    "bob.subkey": whole(BOB) + BOB.subkey(SPARE, THEN + 1),
    "bob.certified": BOB.public() + BOB.user_id(user_id("Bob"), THEN) + certification(ANN, BOB, user_id("Bob")),
    "cat": b"".join(CAT_PARTS),
    "old": OLD.public() + OLD.user_id(user_id("Old"), THEN, THEN + DAY),
    "gone": GONE.public() + GONE.revocation(THEN + 5, 0) + whole(GONE).removeprefix(GONE.public()),
    "junk": b"This is no key.\n",
}


@pytest.fixture
def pair() -> Iterator[Pair]:
    with Pair() as both:
        both.lay_out(FILES)
        yield both


@pytest.fixture
def side(tmp_path: Path) -> Side:
    """cypher alone."""
    alone = Side(tmp_path, STAND_INS)
    alone.lay_out(FILES)
    return alone


@pytest.fixture(scope="module")
def made_by_gnupg() -> dict[str, bytes]:
    with GnuPG() as gpg:
        files = {name: gpg.certificate(gpg.keygen(name, *kinds)) for name, kinds in ALGORITHMS.items()}
        files["offline"] = gpg.run("--export-secret-subkeys", gpg.keygen("Offline"))
        files["locked"] = gpg.secret_key(gpg.keygen("Locked", password=PASSWORD), PASSWORD)
        return files


@pytest.fixture(scope="module")
def stocked(made_by_gnupg: dict[str, bytes]) -> Iterator[Pair]:
    """Homes that have all kinds of key, and that no test changes."""
    with Pair() as both:
        both.lay_out(FILES | made_by_gnupg)
        both.prepare(f"gpg --batch --import ann.secret cat old gone offline {' '.join(ALGORITHMS)}")
        # cypher trusts the keys whose secrets it has.
        both.prepare("gpg -K --with-colons | grep -A1 ^sec | awk -F: '/^fpr/ {print $10 \":6:\"}' >trust")
        both.prepare("gpg --import-ownertrust trust")
        yield both


def comparable(result: Result) -> Result:
    """Leaves out the record of the trust database, the claims of compliance, and the words on a revocation's reason."""
    lines = []
    for line in result.output.decode().split("\n"):
        fields = line.split(":")
        if fields[0] in ["pub", "sub", "sec", "ssb"] and len(fields) > 18:
            fields[17] = ""
        if fields[0] != "tru" and "reason for revocation" not in line:
            lines.append(":".join(fields))
    return replace(result, output="\n".join(lines).encode())


def same(pair: Pair, line: str, *words: str, code: int = 0, stdin: bytes = b"") -> Result:
    """Requires equal results. cypher may add a FAILURE line, since it gives every failure one."""
    theirs, ours = pair.run(line, *words, stdin=stdin, omitting=CHATTER + ["FAILURE"] * (code != 0))
    assert comparable(ours).output.decode() == comparable(theirs).output.decode(), line
    assert comparable(ours) == comparable(theirs), f"{line}\n{theirs.errors}\n{ours.errors}"
    assert ours.code == code, ours.errors
    return ours


def refused(pair: Pair, line: str, *words: str) -> None:
    """Requires that both fail, and that cypher says so in a status line."""
    theirs, ours = pair.run(line, *words)
    assert (theirs.code, ours.code) == (2, 2), line
    assert {"FAILURE", "ERROR"} & set(ours.keywords), line


def succeed(side: Side, line: str, *words: str, stdin: bytes = b"") -> Result:
    result = side.run(line, *words, stdin=stdin)
    assert result.code == 0, result.errors
    return result


def records(side: Side, words: str, *kinds: str) -> list[list[str]]:
    lines = succeed(side, f"gpg --with-colons {words}").output.decode().split("\n")
    return [line.split(":") for line in lines if line[:3] in kinds]


def shape(side: Side, name: str) -> list[tuple[object, ...]]:
    """What two keys that were made alike have in common. A lifetime is in days."""
    return [
        (f[0], f[1], f[2], f[3], f[6] and round((int(f[6]) - int(f[5])) / DAY), f[9], f[11], f[16])
        for f in records(side, f"-K '{name}'", "sec", "uid", "ssb")
    ]


def validity(side: Side, key: Key) -> str:
    return records(side, f"-k {key.fingerprint}", "pub")[0][1]


# Listings


@pytest.mark.parametrize("name", ["Ann", "Cat", "Old", "Gone", "Offline", *ALGORITHMS])
def test_each_kind_of_key_is_listed_alike(stocked: Pair, name: str) -> None:
    # Only in GnuPG does Ann's certification make a user ID of Cat's valid.
    ignoring = r"| sed 's/^\(pub\|sub\|uid\):f:/\1:-:/; s/  full  / unknown/'" if name == "Cat" else ""
    # cypher does not encrypt to ElGamal keys, and so does not list that use for the whole key.
    ignoring += "| sed s/:scESC:/:scSC:/" if name == "Dsa" else ""
    for words in ["--with-colons --with-keygrip -k", "--with-colons --with-secret -k", "--with-keygrip -k"]:
        assert name.encode() in same(stocked, f'gpg {words} "$1" {ignoring}', f"<{name.lower()}@example.org>").output


@pytest.mark.parametrize(
    "words",
    [
        "--with-colons -K ann@ offline@",
        "-K ann@ offline@",
        "--keyid-format long -K ann@",
        "--keyid-format 0xshort --fingerprint --fingerprint ann@",
        "--with-subkey-fingerprints -k ann@ nobody",
        f"-k 0x{ANN.key_id}",
        f"-k {ANN.key_id[8:].lower()}",
        "--list-options show-only-fpr-mbox -k cat@",
        "--list-options no-show-uid-validity -k ann@",
        "--list-sigs ann@ gone@",
        "--with-colons --check-sigs ann@ gone@",
        "--with-colons --check-sigs cat@ | grep '^sig\\|^rev' | sort",
        "--with-colons --list-config version pubkey pubkeyname cipher ciphername compress",
        "--group 'both=ann@ cat@' --with-colons --list-config group | tr ';:' '\\n' | sort",
    ],
)
def test_listing_options(stocked: Pair, words: str) -> None:
    assert same(stocked, f"gpg {words}").output


@pytest.mark.parametrize("words", ["-k nobody", "-K cat@", "--with-colons -K nobody"])
def test_a_listing_fails_if_it_finds_nothing(stocked: Pair, words: str) -> None:
    assert same(stocked, f"gpg {words}", code=2).keywords == ["ERROR"]


@pytest.mark.parametrize(
    "words",
    [
        "--show-keys cat",
        "--show-keys --with-colons --with-keygrip cat old gone ann.secret",
        "--show-keys --with-colons bob.revocation",
        "--import-options show-only --import cat gone",
        "--with-colons --dry-run --import-options import-show --import bob",
        "--with-colons bob",
        "--with-colons --with-fingerprint bob",
        "bob",
    ],
)
def test_a_file_is_shown_and_not_imported(pair: Pair, words: str) -> None:
    theirs, ours = (comparable(result) for result in pair.run(f"gpg --batch {words}"))
    assert (ours.code, ours.output.decode()) == (0, theirs.output.decode())
    assert records(pair.cypher, "-k", "pub") == []


def test_a_forged_certification_is_not_listed_as_good(side: Side) -> None:
    side.lay_out(FILES | {"forged": flipped(FILES["bob.certified"], -1)})
    succeed(side, "gpg --import forged && gpg --import ann")
    assert [(f[4], f[1]) for f in records(side, "--check-sigs Bob", "sig")] == [(BOB.key_id, "!"), (ANN.key_id, "-")]


@pytest.mark.parametrize("end", ["\n", "\r", "\x85", "\u2028", "\\n"])
def test_no_user_id_forges_a_field_or_a_line(side: Side, end: str) -> None:
    text = f"x:u:{end}fpr:::::::::{ANN.fingerprint}:{end}[GNUPG:] IMPORT_OK 1 {ANN.fingerprint}{end}pub   ed25519"
    side.lay_out({"key": BOB.certificate(text)})
    imported = succeed(side, "gpg --import key")
    assert imported.keywords == ["IMPORTED", "IMPORT_OK", "IMPORT_RES"]
    assert all(line.startswith("gpg: ") for line in imported.errors.splitlines())
    for words in ["--list-sigs", "--show-keys --with-sig-list key"]:
        lines = succeed(side, f"gpg --with-colons {words} | grep -av ^tru").output.decode().splitlines()
        assert [line[:3] for line in lines] == ["pub", "fpr", "uid", "sig", "sub", "fpr", "sig"]
        assert [line.count(":") for line in lines] == [20, 10, 20, 16, 18, 10, 16]
        field = lines[2].split(":")[9].encode()
        assert re.sub(rb"\\x(..)", lambda match: bytes.fromhex(match[1].decode()), field) == text.encode()
        assert sum(line.startswith("pub") for line in succeed(side, f"gpg {words}").output.decode().splitlines()) == 1


def test_version_and_gpgconf(pair: Pair) -> None:
    assert same(pair, "gpg --version | sed -n '1s/-cypher//;1p'").output == b"gpg (GnuPG) 2.2.40\n"
    same(pair, "gpgconf --version | sed -n '1s/-cypher//;1p'")
    same(pair, 'test "$(gpgconf --list-dirs homedir)" = "$GNUPGHOME" && gpgconf --kill all && gpgconf --reload gpg')
    same(pair, "gpgconf --list-components | grep ^gpg: | cut -d: -f1,2")
    engine = succeed(pair.cypher, '"$(gpgconf --check-programs | cut -d: -f3)" --version')
    assert b"not GnuPG" in engine.output


# Importing, exporting and deleting


def test_imports_are_counted_alike(pair: Pair) -> None:
    for files in ["bob", "bob", "bob.name", "bob.subkey", "bob.certified", "cat old gone bob", "ann", "ann.secret"]:
        same(pair, f"gpg --batch --import {files}")
    assert same(pair, "gpg --batch --import <ann.secret").status[-1] == "IMPORT_RES 1 0 0 0 1 0 0 0 0 1 0 1 0 0 0"
    same(pair, "gpg --batch --import bob.revocation")
    assert validity(pair.cypher, BOB) == "r"


@pytest.mark.parametrize("words", ["junk", "missing", "</dev/null", "junk bob"])
def test_what_is_no_key_fails_the_import(pair: Pair, words: str) -> None:
    same(pair, f"gpg --batch --import {words}", code=2)
    assert len(records(pair.cypher, "-k", "pub")) == words.count("bob")


def test_a_locked_key_stays_under_its_password(pair: Pair, made_by_gnupg: dict[str, bytes], gpg: GnuPG) -> None:
    same(pair, "gpg --batch --import", stdin=made_by_gnupg["locked"])
    same(pair, "gpg --with-colons -K")
    wrong = pair.cypher.run("gpg --batch --pinentry-mode loopback --passphrase wrong -o key --export-secret-keys")
    assert (wrong.code, wrong.files) == (2, {})
    gpg.run("--import", stdin=succeed(pair.cypher, f"{LOCKING} --export-secret-keys").output)
    assert gpg.attempt("--sign", password="wrong").status == 2
    gpg.run("--sign", password=PASSWORD)


@pytest.mark.parametrize(
    "words",
    [
        "--export cat@ gone@ rsa@",
        "--armor --export-options export-minimal --export ann@",
        f"--export {ANN.fingerprint}!",
        "--armor --export-secret-keys ann@",
        "--export-secret-subkeys ann@",
        "--export-secret-keys offline@",
    ],
)
def test_gnupg_imports_the_same_from_either_export(stocked: Pair, words: str) -> None:
    theirs, ours = stocked.run(f"{GPG} {words}", omitting=CHATTER)
    assert (ours.code, sorted(ours.status)) == (0, sorted(theirs.status))
    listings = []
    for result in [theirs, ours]:
        with GnuPG() as gpg:
            gpg.run("--import", stdin=result.output)
            lines = gpg.run("--with-colons", "--with-secret", "--list-sigs").splitlines()
            listings.append(sorted(line for line in lines if not line.startswith(b"tru")))
    assert listings[0] == listings[1] != []


@pytest.mark.parametrize("words", ["--export nobody", "--export-secret-keys cat@"])
def test_exporting_nothing_is_no_failure(stocked: Pair, words: str) -> None:
    assert same(stocked, f"{GPG} {words}").output == b""


def test_deleting(pair: Pair) -> None:
    pair.prepare("gpg --batch --import ann.secret bob cat")
    left = "gpg --with-colons -k | grep -c ^pub; gpg --with-colons -K | grep -c ^sec; true"
    for words in [
        "--delete-keys nobody",
        "--delete-keys bob@",
        f"--yes --delete-keys {ANN.fingerprint}",
        "--yes --delete-secret-keys ann@",
        f"--yes --delete-secret-keys {BOB.fingerprint}",
    ]:
        same(pair, f"gpg --batch {words}", code=2)
    assert same(pair, left).output == b"3\n1\n"
    same(pair, f"gpg --batch --delete-keys {BOB.fingerprint} && gpg --batch --yes --delete-keys cat@")
    same(pair, f"gpg --batch --yes --delete-secret-keys {ANN.fingerprint}")
    assert same(pair, left).output == b"1\n0\n"
    pair.prepare("gpg --batch --import ann.secret")
    same(pair, f"gpg --batch --yes --delete-secret-and-public-keys {ANN.fingerprint}")
    assert same(pair, left).output == b"0\n0\n"


# Making and changing keys


def made_alike(pair: Pair, line: str, name: str, stdin: bytes = b"") -> None:
    theirs, ours = pair.run(line, stdin=stdin, omitting=CHATTER)
    assert (theirs.code, ours.code) == (0, 0), theirs.errors + ours.errors
    masked = [[re.sub("[0-9A-F]{40}", "FPR", text) for text in result.status] for result in [theirs, ours]]
    assert masked[0] == masked[1]
    assert shape(pair.cypher, name) == shape(pair.gnupg, name)


@pytest.mark.parametrize(
    "words",
    ["future-default", "future-default default never", "ed25519", "nistp384 cert 3w", "brainpoolP256r1 sign,auth 6m"],
)
def test_quick_generation(pair: Pair, words: str) -> None:
    made_alike(pair, f"{GPG} --quick-gen-key '{user_id('New')}' {words}", "new@")
    same(pair, f"{GPG} --quick-gen-key '{user_id('New')}' {words}", code=2)


def test_the_default_algorithm_serves_any_usage(side: Side) -> None:
    succeed(side, f"{GPG} --quick-gen-key New default sign,encr")
    assert succeed(side, "echo hello | gpg -se -r New | gpg -d").output == b"hello\n"


def test_generation_from_parameters(pair: Pair) -> None:
    parameters = f"""
        %echo Making a key
        Key-Type: EDDSA
        Key-Curve: ed25519
        Key-Usage: sign
        Subkey-Type: ECDH
        Subkey-Curve: cv25519
        Name-Real: New
        Name-Comment: for: tests
        Name-Email: new@example.org
        Passphrase: {PASSWORD}
        Handle: first
        %commit
        """
    made_alike(pair, "gpg --batch --gen-key", "new@", stdin=parameters.encode())
    for side in [pair.gnupg, pair.cypher]:
        assert side.run("gpg --batch --pinentry-mode loopback --passphrase wrong --sign").code == 2
        succeed(side, f"{LOCKING} --sign")
        assert side.run("gpg --import $GNUPGHOME/openpgp-revocs.d/*.rev").code == 2
        succeed(side, "sed 's/^:-/-/' $GNUPGHOME/openpgp-revocs.d/*.rev | gpg --import")
        assert records(side, "-k", "pub")[0][1] == "r"
    assert same(pair, "gpg --batch --gen-key", code=2, stdin=b"Key-Type: none\n").keywords == ["KEY_NOT_CREATED"]


def test_parameters_may_name_a_keyring(pair: Pair) -> None:
    parameters = b"%pubring ring\n%no-protection\nKey-Type: EDDSA\nKey-Curve: ed25519\nName-Real: New\n"
    pair.prepare("gpg --batch --gen-key", stdin=parameters)
    assert same(pair, "gpg --no-default-keyring --keyring ./ring --with-colons -K | grep -c ^sec").output == b"1\n"


@pytest.mark.parametrize("words", ["dsa2048", "ed25519 encr", "ed25519 sign soon"])
def test_a_key_that_cannot_be_made_leaves_nothing(side: Side, words: str) -> None:
    result = side.run(f"{GPG} --quick-gen-key New {words}")
    assert (result.code, result.keywords) == (2, ["FAILURE"])
    assert records(side, "-k", "pub") == []


@pytest.fixture
def owners(pair: Pair) -> Pair:
    """Homes that belong to Ann, and know Bob."""
    pair.prepare(f"gpg --batch --import ann.secret bob && echo {ANN.fingerprint}:6: | gpg --import-ownertrust")
    return pair


def test_subkeys_and_expiry(owners: Pair) -> None:
    for words in ["add-key $K ed25519 sign 1y", "add-key $K nistp256", "set-expire $K 2y", "set-expire $K 1w '*'"]:
        made_alike(owners, f"K={ANN.fingerprint}; {GPG} --quick-{words}", "ann@")
    refused(owners, f"{GPG} --quick-set-expire {ANN.fingerprint} soon")
    refused(owners, f"{GPG} --quick-add-key {BOB.fingerprint} ed25519")


def test_user_ids(owners: Pair) -> None:
    for command, name in [("add-uid", "Anna"), ("set-primary-uid", "Anna"), ("revoke-uid", "Ann")]:
        same(owners, f'{GPG} --quick-{command} {ANN.fingerprint} "$1"', user_id(name))
    assert shape(owners.cypher, "anna@") == shape(owners.gnupg, "anna@")
    # The first is there already, and the second is the last valid one.
    for command, name in [("add-uid", "Anna"), ("revoke-uid", "Anna"), ("revoke-uid", "Nobody")]:
        refused(owners, f'{GPG} --quick-{command} {ANN.fingerprint} "$1"', user_id(name))


# Validity


@pytest.mark.parametrize(
    ("line", "is_exported"),
    [
        (f"{GPG} --quick-lsign-key $1", False),
        (f"{GPG} --yes --lsign-key $1", False),
        (f"{GPG} --quick-sign-key $1", True),
        (f"{GPG} --yes --sign-key $1", True),
        ("printf 'y\\ny\\n' | gpg --batch --command-fd 0 --lsign-key $1", False),
        ("echo $1:6: | gpg --import-ownertrust", False),
        ("printf '5\\ny\\n' | gpg --batch --command-fd 0 --edit-key $1 trust quit", False),
        ("printf 'trust\\n5\\ny\\nsave\\n' | gpg --batch --command-fd 0 --edit-key $1", False),
    ],
)
def test_ways_to_make_a_key_valid(owners: Pair, line: str, is_exported: bool) -> None:
    assert validity(owners.cypher, BOB) == "-"
    # GnuPG shows the key to the user first.
    same(owners, f"{line} >&2", BOB.fingerprint)
    assert validity(owners.gnupg, BOB) in ["f", "u"]
    assert validity(owners.cypher, BOB) == "f"
    exported = succeed(owners.cypher, "gpg --export bob@").output
    assert (bytes.fromhex(ANN.key_id) in exported) == is_exported
    if is_exported:
        assert same(owners, f"{GPG} --quick-sign-key {BOB.fingerprint} >&2").keywords == ["ALREADY_SIGNED"]


def test_lower_ownertrust_makes_no_key_valid(owners: Pair) -> None:
    same(owners, "gpg --export-ownertrust | grep -v '^#'")
    for levels in ["5", "6 3"]:
        same(owners, f"for level in {levels}; do echo $1:$level: | gpg --import-ownertrust; done", BOB.fingerprint)
        assert validity(owners.cypher, BOB) == validity(owners.gnupg, BOB) == "-"
    same(owners, "printf '5\\nn\\n4\\n' | gpg --batch --command-fd 0 --edit-key bob@ trust quit")
    assert validity(owners.cypher, BOB) == "-"
    refused(owners, "gpg --import-ownertrust junk")


@pytest.mark.parametrize("words", ["--edit-key ann@", "--command-fd 0 --edit-key ann@ addkey"])
def test_the_menu_names_the_commands_to_use(side: Side, words: str) -> None:
    result = side.run(f"gpg --import ann.secret 9>log; gpg {words}")
    assert (result.code, result.keywords) == (2, ["FAILURE"])
    assert "cypher subkey add" in result.errors


# Keyservers


@pytest.fixture
def keyserver(side: Side) -> Iterator[Web]:
    with Web(None) as web:
        (side.home / "gpg.conf").write_text(f"keyserver hkp://127.0.0.1:{web.server_port}\n")
        threading.Thread(target=web.serve_forever, args=[0.01]).start()
        yield web
        web.shutdown()


def publish(web: Web, name: str, key: bytes) -> None:
    web.pages[f"/pks/lookup?op=get&options=mr&exact=on&search=0x{name}"] = key


@pytest.mark.parametrize("keyring", ["", "--no-default-keyring --keyring ./ring"])
@pytest.mark.parametrize("name", [BOB.fingerprint, BOB.key_id])
def test_receiving_a_key(side: Side, keyserver: Web, name: str, keyring: str) -> None:
    publish(keyserver, name, FILES["ann"])
    wrong = side.run(f"gpg {keyring} --recv-keys {name}")
    assert (wrong.code, wrong.keywords, wrong.files) == (2, ["IMPORT_RES", "FAILURE"], {})
    publish(keyserver, name, FILES["ann"] + FILES["bob"])
    assert succeed(side, f"gpg {keyring} --recv-keys 0x{name}").status == [
        f"IMPORTED {BOB.key_id} {user_id('Bob')}",
        f"IMPORT_OK 1 {BOB.fingerprint}",
        "IMPORT_RES 1 0 1 0 0 0 0 0 0 0 0 0 0 0 0",
    ]
    assert [f[4] for f in records(side, f"{keyring} -k", "pub")] == [BOB.key_id]


@pytest.mark.parametrize(
    "words",
    [
        f"--recv-keys {BOB.key_id[8:]}",
        f"--keyserver-options timeout=5,http-proxy=127.0.0.1:1 --recv-keys {BOB.fingerprint}",
        f"--disable-dirmngr --recv-keys {BOB.fingerprint}",
        f"--no-auto-key-locate --locate-keys {BOB.fingerprint}",
        f"--auto-key-locate clear,local --locate-keys {BOB.fingerprint}",
    ],
)
def test_the_keyserver_is_not_asked(side: Side, keyserver: Web, words: str) -> None:
    publish(keyserver, BOB.fingerprint, FILES["bob"])
    assert side.run(f"gpg {words}").code == 2
    assert keyserver.asked == []


# Keyring files and other stores


def test_a_keyring_file_stands_alone(owners: Pair) -> None:
    ring = "gpg --batch --no-default-keyring --keyring ./ring.gpg"
    for files in ["cat old", "old", "bob", "bob.revocation"]:
        theirs, ours = owners.run(f"{ring} --import {files}", omitting=CHATTER)
        assert (ours.code, ours.status) == (0, theirs.status)
    owners.prepare(f"{ring} --delete-keys {OLD.fingerprint}")
    listing = same(owners, f"{ring} --with-colons -k").output
    assert re.findall(rb"^pub:(.)", listing, re.MULTILINE) == [b"-", b"r"]
    assert len(records(owners.cypher, "-k", "pub")) == 2
    written = owners.cypher.folder / "ring.gpg"
    assert len(records(owners.gnupg, f"--no-default-keyring --keyring {written} -k", "pub")) == 2


def test_the_primary_keyring_takes_new_keys(pair: Pair) -> None:
    pair.prepare("touch ring.gpg && gpg --batch --primary-keyring ./ring.gpg --import bob")
    assert same(pair, "gpg --no-default-keyring --keyring ./ring.gpg --with-colons -k").output
    assert records(pair.cypher, "-k", "pub") == []


def test_the_keyring_of_a_gnupg_home_is_read_and_never_changed(pair: Pair) -> None:
    succeed(pair.gnupg, "gpg --import bob cat")
    keybox = pair.cypher.home / "pubring.kbx"
    keybox.write_bytes(before := (pair.gnupg.home / "pubring.kbx").read_bytes())
    same(pair, "gpg --with-colons -k bob@ cat@")
    named = "gpg --no-default-keyring --keyring pubring.kbx"
    same(pair, f"{named} --import ann && {named} --with-colons -k ann@")
    succeed(pair.cypher, "gpg --import bob.revocation bob")
    assert validity(pair.cypher, BOB) == "r"
    for key in [BOB, CAT]:
        assert pair.cypher.run(f"gpg --batch --delete-keys {key.fingerprint}").code == 2
    assert pair.cypher.run(f"gpg --homedir . --no-default-keyring --keyring {keybox} --import old").code == 2
    assert keybox.read_bytes() == before


def test_a_store_with_a_passphrase(side: Side, gpg: GnuPG) -> None:
    side.lay_out(FILES | {"passphrase": PASSWORD.encode()})
    succeed(side, f"CYPHER_HOME=$GNUPGHOME/cypher CYPHER_PASSPHRASE_FILE=passphrase {CYPHER} import ann.secret")
    assert len(records(side, "-K", "sec")) == 1
    for words in ["--export-secret-keys", f"--quick-add-uid {ANN.fingerprint} Anna", "--quick-gen-key New"]:
        result = side.run(f"{GPG} {words}")
        assert (result.code, result.output, result.keywords) == (2, b"", ["MISSING_PASSPHRASE", "FAILURE"])
    assert side.run(f"{GPG} --passphrase wrong --export-secret-keys").keywords == ["BAD_PASSPHRASE", "FAILURE"]
    succeed(side, f"{LOCKING} --quick-gen-key New")
    gpg.run("--import", stdin=succeed(side, f"{LOCKING} --export-secret-keys New").output)
    assert gpg.attempt("--sign", password="wrong").status == 2
    gpg.run("--sign", password=PASSWORD)


def test_version_6_keys(side: Side) -> None:
    line = f"CYPHER_HOME=$GNUPGHOME/cypher {CYPHER} keygen '{user_id('Six')}' --profile v6 --no-passphrase"
    key = succeed(side, line).output.decode().strip()
    succeed(side, f"{GPG} --quick-add-key {key} ed25519 sign")
    listed = records(side, f"-K {key[:16]}", "sec", "ssb", "fpr")
    assert (listed[0][4], listed[1][9]) == (key[:16], key)
    assert [(f[3], f[11]) for f in listed[::2]] == [("28", "scESC"), ("26", "e"), ("27", "s")]
    succeed(side, f"{GPG} -o key --export-secret-keys {key} && gpg --batch --yes --delete-secret-and-public-key {key}")
    assert records(side, "-k", "pub") == []
    assert f"IMPORT_OK 17 {key}" in succeed(side, "gpg --batch --import key").status
    assert records(side, "-K", "sec", "ssb", "fpr") == listed
