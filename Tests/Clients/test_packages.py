"""The clients that sign and check packages: debsign, dscverify, reprepro, apt and rpmsign."""

import hashlib
import os
import pwd
import shutil

from gpg_users import Desk
from programs import LETTER, GnuPG, Outcome, user_id

SOURCE = f"""Format: 3.0 (native)
Source: letter
Version: 1
Maintainer: {user_id("Ann")}
Checksums-Sha256:
 {hashlib.sha256(LETTER).hexdigest()} {len(LETTER)} letter_1.tar.xz
Files:
 {hashlib.md5(LETTER).hexdigest()} {len(LETTER)} letter_1.tar.xz
""".encode()


def new_version_6_key(desk: Desk) -> bytes:
    """Returns Amy's certificate. GnuPG 2.2 cannot read it, so a client that accepts her signature has run cypher."""
    return desk.call("gpg", "--export", desk.keygen("Amy", "--profile", "advanced")).checked()


def test_debsign_signs_as_the_maintainer(desk: Desk, gpg: GnuPG) -> None:
    desk.file("letter_1.dsc", SOURCE)
    assert desk.call("debsign", "-k", desk.bob, "letter_1.dsc").status != 0
    assert desk.read("letter_1.dsc") == SOURCE
    desk.call("debsign", "letter_1.dsc").checked()
    text, signers = gpg.check("--decrypt", desk.folder / "letter_1.dsc")
    assert (text.strip(), signers) == (SOURCE.strip(), [desk.ann])


def test_dscverify_accepts_only_the_keys_of_its_keyring(desk: Desk, gpg: GnuPG) -> None:
    def verify(description: bytes) -> Outcome:
        desk.file("letter_1.dsc", description)
        return desk.call("dscverify", "--no-default-keyrings", "--keyring", keyring, "letter_1.dsc")

    # Eve is in the keyring alone, and Bob in the store alone.
    keyring = desk.file("uploaders.gpg", gpg.run("--export", desk.eve))
    desk.file("letter_1.tar.xz", LETTER)
    signed = desk.signed(desk.eve, "--clearsign", SOURCE)
    assert b"All files validated successfully" in verify(signed).checked()
    for refused in [signed.replace(b"Version: 1", b"Version: 2"), desk.signed(desk.bob, "--clearsign", SOURCE)]:
        outcome = verify(refused)
        assert outcome.status != 0
        assert "failed signature check" in outcome.errors

    keyring = desk.file("uploaders.gpg", new_version_6_key(desk))
    verify(desk.call("gpg", "-u", "amy@example.org", "--clearsign", stdin=SOURCE).checked()).checked()


def publish(desk: Desk, signer: str) -> Outcome:
    """Has reprepro make an archive of one package, and sign it."""
    for folder in ["letter/DEBIAN", "archive/conf"]:
        (desk.folder / folder).mkdir(parents=True, exist_ok=True)
    (desk.folder / "letter/DEBIAN").chmod(0o755)
    fields = "Package: letter\nVersion: 1\nArchitecture: all\nSection: text\nPriority: optional\nDescription: a letter"
    desk.file("letter/DEBIAN/control", f"{fields}\nMaintainer: {user_id('Ann')}\n".encode())
    desk.call("dpkg-deb", "--build", "letter").checked()
    settings = f"Codename: stable\nComponents: main\nArchitectures: amd64\nSignWith: {signer}\n"
    desk.file("archive/conf/distributions", settings.encode())
    return desk.call("reprepro", "--basedir", "archive", "includedeb", "stable", "letter.deb")


def test_reprepro_signs_an_archive(desk: Desk, gpg: GnuPG) -> None:
    publish(desk, desk.ann).checked()
    release = desk.read("archive/dists/stable/Release")
    assert desk.signers(desk.read("archive/dists/stable/Release.gpg"), release) == [desk.ann]
    assert gpg.check("--decrypt", stdin=desk.read("archive/dists/stable/InRelease")) == (release, [desk.ann])


def test_reprepro_cannot_sign_with_a_key_of_another(desk: Desk) -> None:
    assert "Could not find any key" in publish(desk, desk.bob).errors
    assert not desk.has("archive/dists/stable/InRelease")


def apt_update(desk: Desk, keyring: str) -> Outcome:
    """Reads the archive afresh. `Dir` moves all of apt's settings and state into the folder."""
    root = desk.folder / "apt"
    shutil.rmtree(root, ignore_errors=True)
    for folder in ["etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists", "var/cache/apt"]:
        (root / folder).mkdir(parents=True)
    source = f"deb [arch=amd64 signed-by={desk.folder}/{keyring}] file:{desk.folder}/archive stable main\n"
    desk.file("apt/etc/apt/sources.list", source.encode())
    # Root would hand the work to the user _apt, who cannot enter the folder.
    settings = f'Dir "{root}"; APT::Sandbox::User "{pwd.getpwuid(os.geteuid()).pw_name}";'
    return desk.call("apt-get", "update", APT_CONFIG=desk.file("apt.conf", f"{settings}\n".encode()))


def test_apt_accepts_only_an_archive_that_its_keyring_signed(desk: Desk, gpg: GnuPG) -> None:
    publish(desk, desk.ann).checked()
    desk.file("ann.gpg", desk.call("gpg", "--dearmor", stdin=desk.run("export", desk.ann)).checked())
    desk.file("eve.asc", gpg.certificate(desk.eve))
    apt_update(desk, "ann.gpg").checked()
    assert list(desk.folder.glob("apt/var/lib/apt/lists/*_Packages*"))

    def assert_refused(keyring: str, saying: str) -> None:
        outcome = apt_update(desk, keyring)
        assert outcome.status == 100
        assert saying in outcome.errors
        assert not list(desk.folder.glob("apt/var/lib/apt/lists/*_Packages*"))

    # That the store has Ann's key must not count.
    assert_refused("eve.asc", f"NO_PUBKEY {desk.ann[-16:]}")
    release = desk.read("archive/dists/stable/Release")
    signed = desk.signed(desk.eve, "--clearsign", release)
    desk.file("archive/dists/stable/InRelease", signed)
    apt_update(desk, "eve.asc").checked()
    desk.file("archive/dists/stable/InRelease", signed.replace(b"Codename:", b"Label: other\nCodename:"))
    assert_refused("eve.asc", f"BADSIG {desk.eve[-16:]}")

    # apt itself takes only version 4 fingerprints, but this is the script through which it finds gpgv.
    keyring = desk.file("amy.gpg", new_version_6_key(desk))
    signed = desk.call("gpg", "-u", "amy@example.org", "--clearsign", stdin=release).checked()
    verify = ["apt-key", "--readonly", "--keyring", keyring, "verify"]
    desk.call(*verify, stdin=signed, APT_CONFIG=desk.folder / "apt.conf").checked()


SPEC = b"""Name: letter
Version: 1
Release: 1
Summary: a letter
License: none
BuildArch: noarch
%description
%files
"""


def test_rpmsign_signs_a_package(desk: Desk) -> None:
    def sign(name: str) -> Outcome:
        # rpm does not look on the PATH.
        macros = ["--define", f"__gpg {desk.links}/gpg", "--define", f"_gpg_name {name}"]
        return desk.call("rpmsign", *macros, "--addsign", package)

    def rpmkeys(*words: str) -> Outcome:
        return desk.call("rpmkeys", "--dbpath", desk.folder / "rpmdb", *words)

    desk.call("rpmbuild", "-bb", desk.file("letter.spec", SPEC)).checked()
    (package,) = desk.folder.glob("rpmbuild/RPMS/noarch/*.rpm")
    assert sign("bob@example.org").status != 0
    sign("ann@example.org").checked()
    assert b"SIGNATURES NOT OK" in rpmkeys("--checksig", package).output
    desk.file("ann.asc", desk.call("gpg", "--armor", "--export", desk.ann).checked())
    rpmkeys("--import", "ann.asc").checked()
    assert b"signatures OK" in rpmkeys("--checksig", package).checked()

    # The signature covers the header, which is the second structure with this magic number.
    data = package.read_bytes()
    start = data.rindex(b"\x8e\xad\xe8\x01")
    entries, size = (int.from_bytes(data[start + offset : start + offset + 4], "big") for offset in (8, 12))
    signature = desk.call("rpm", "--query", "--queryformat", "%{DSAHEADER:armor}", package).checked()
    assert desk.signers(signature, data[start : start + 16 + 16 * entries + size]) == [desk.ann]
    package.write_bytes(data.replace(b"a letter", b"a ledger"))
    assert b"SIGNATURES NOT OK" in rpmkeys("--checksig", package).output
