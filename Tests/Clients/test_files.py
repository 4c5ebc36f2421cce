"""The clients that encrypt files: git-crypt, duplicity, python-gnupg and Emacs."""

import io
import json
import tarfile
from typing import Any

from gpg_users import SYSTEM_PYTHON, Desk
from programs import LETTER, PASSWORD, GnuPG, Outcome, flipped, user_id


def test_git_crypt_shares_and_unlocks_a_repository(desk: Desk, gpg: GnuPG) -> None:
    def git(*words: str) -> Outcome:
        return desk.call("git", "-C", "project", *words)

    desk.file(".gitconfig", b"[user]\nname = Ann\nemail = ann@example.org\n")
    desk.call("git", "init", "project").checked()
    desk.file("project/.gitattributes", b"letter filter=git-crypt\n")
    desk.file("project/letter", LETTER)
    git("crypt", "init").checked()
    git("add", ".").checked()
    git("commit", "--message", "first").checked()
    git("crypt", "add-gpg-user", "ann@example.org").checked()
    assert "not found" in git("crypt", "add-gpg-user", "eve@example.org").errors
    # git-crypt runs the program that git signs with, so the second half goes through that.
    desk.run("git", "setup", "--global")
    git("crypt", "add-gpg-user", "bob@example.org").checked()
    for_ann, for_bob = (f"project/.git-crypt/keys/default/0/{key}.gpg" for key in (desk.ann, desk.bob))
    assert gpg.run("--decrypt", stdin=desk.read(for_bob)) == desk.read("project/.git/git-crypt/keys/default")

    git("crypt", "lock").checked()
    assert desk.read("project/letter").startswith(b"\0GITCRYPT")
    git("crypt", "unlock").checked()
    assert desk.read("project/letter") == LETTER

    git("crypt", "lock").checked()
    desk.file(for_ann, flipped(desk.read(for_ann), -1))
    git("commit", "--all", "--message", "second").checked()
    assert "Failed to decrypt" in git("crypt", "unlock").errors
    assert desk.read("project/letter").startswith(b"\0GITCRYPT")


class Backup:
    """A full backup of one letter, in a single volume."""

    def __init__(self, desk: Desk, password: str, *options: str) -> None:
        self.desk, self.options = desk.using(PASSPHRASE=password, SIGN_PASSPHRASE=""), options
        self.address = f"file://{desk.folder}/backup"
        (desk.folder / "papers").mkdir()
        desk.file("papers/letter", LETTER)
        self.desk.call("duplicity", "full", *options, "papers", self.address).checked()
        (self.volume,) = desk.folder.glob("backup/*.difftar.gpg")

    def restore(self, **variables: str) -> Outcome:
        return self.desk.call("duplicity", "restore", "--force", *self.options, self.address, "restored", **variables)


def letter_in(volume: bytes) -> bytes:
    with tarfile.open(fileobj=io.BytesIO(volume)) as archive:
        return archive.extractfile("snapshot/letter").read()


def test_duplicity_restores_only_what_the_signing_key_signed(desk: Desk, gpg: GnuPG) -> None:
    backup = Backup(desk, "", "--encrypt-key", desk.ann, "--encrypt-key", desk.bob, "--sign-key", desk.ann)
    volume, signers = gpg.check("--decrypt", backup.volume)
    assert (letter_in(volume), signers) == (LETTER, [desk.ann])
    backup.restore().checked()
    assert desk.read("restored/letter") == LETTER

    backup.options = ("--sign-key", desk.bob)
    refused = backup.restore()
    assert refused.status != 0
    assert "Volume was signed by key" in refused.errors


def test_duplicity_with_a_password(desk: Desk, gpg: GnuPG) -> None:
    backup = Backup(desk, PASSWORD)
    assert letter_in(gpg.run("--decrypt", backup.volume, password=PASSWORD)) == LETTER
    assert "GPG Failed" in backup.restore(PASSPHRASE="wrong").errors
    assert not desk.has("restored/letter")
    backup.restore().checked()
    assert desk.read("restored/letter") == LETTER


def python_gnupg(desk: Desk, *expressions: str) -> list[Any]:
    """Returns the value of each expression, in which `gpg` is the module's object and `read` reads a file."""
    program = """
import gnupg, json, pathlib, sys
gpg, read = gnupg.GPG(), lambda name: pathlib.Path(name).read_bytes()
print(json.dumps([eval(expression) for expression in sys.argv[1:]]))
"""
    return json.loads(desk.call(SYSTEM_PYTHON, "-c", program, *expressions).checked())


def test_python_gnupg_manages_keys(desk: Desk, gpg: GnuPG) -> None:
    desk.file("eve.asc", gpg.certificate(desk.eve))
    assert python_gnupg(
        desk,
        "gpg.scan_keys('eve.asc').fingerprints",
        "sorted(gpg.list_keys().uids)",
        "gpg.import_keys(read('eve.asc')).fingerprints",
        "gpg.list_keys(keys='eve@example.org').fingerprints",
        f"str(gpg.delete_keys('{desk.eve}'))",
        "gpg.list_keys(secret=True).fingerprints",
    ) == [[desk.eve], [user_id("Ann"), user_id("Bob")], [desk.eve], [desk.eve], "ok", [desk.ann]]
    (certificate,) = python_gnupg(desk, f"gpg.export_keys('{desk.ann}')")
    assert desk.ann.encode() in gpg.run("--show-keys", stdin=certificate.encode())


def test_python_gnupg_writes_for_gnupg(desk: Desk, gpg: GnuPG) -> None:
    desk.file("letter", LETTER)
    written = python_gnupg(
        desk,
        "str(gpg.encrypt(read('letter'), 'bob@example.org', sign='ann@example.org'))",
        f"str(gpg.encrypt(read('letter'), None, symmetric='AES256', passphrase='{PASSWORD}'))",
        "str(gpg.sign(read('letter'), detach=True))",
        "gpg.encrypt(read('letter'), 'eve@example.org').status",
    )
    to_bob, under_password, signature, to_eve = (text.encode() for text in written)
    assert gpg.check("--decrypt", stdin=to_bob) == (LETTER, [desk.ann])
    assert gpg.run("--decrypt", stdin=under_password, password=PASSWORD) == LETTER
    assert desk.signers(signature, LETTER) == [desk.ann]
    assert to_eve == b"invalid recipient"


def leave_inputs(desk: Desk) -> None:
    """Has GnuPG write a whole message and a changed one, and Bob's and Eve's signatures on the letter."""
    message = desk.encrypted(LETTER, "--sign", "--local-user", desk.bob)
    desk.file("whole.gpg", message)
    desk.file("changed.gpg", flipped(message, -1))
    desk.file("letter", LETTER)
    desk.file("other", LETTER + b"!")
    desk.file("bob.sig", desk.signed(desk.bob, "--detach-sign", LETTER))
    desk.file("eve.sig", desk.signed(desk.eve, "--detach-sign", LETTER))


def test_python_gnupg_tells_good_from_bad(desk: Desk) -> None:
    leave_inputs(desk)
    decrypt = "[(r.ok, r.data.decode(), r.fingerprint) for r in [gpg.decrypt(read('{}'))]][0]"
    assert python_gnupg(desk, decrypt.format("whole.gpg"), decrypt.format("changed.gpg")) == [
        [True, LETTER.decode(), desk.bob],
        [False, "", None],
    ]
    verify = "[(r.valid, r.status) for r in [gpg.verify_data('{}', read('{}'))]][0]"
    pairs = [("bob.sig", "letter"), ("bob.sig", "other"), ("eve.sig", "letter")]
    assert python_gnupg(desk, *(verify.format(*pair) for pair in pairs)) == [
        [True, "signature valid"],
        [False, "signature bad"],
        [False, "no public key"],
    ]


def emacs(desk: Desk, forms: str) -> Outcome:
    """Evaluates the forms, in which `context` is one of EasyPG's."""
    program = f"(progn (require 'epa-file) (let ((context (epg-make-context))) {forms}))"
    return desk.call("emacs", "--quick", "--batch", "--eval", program)


def test_emacs_edits_an_encrypted_file_and_signs(desk: Desk, gpg: GnuPG) -> None:
    leave_inputs(desk)
    edit = """
        (find-file "whole.gpg")
        (goto-char (point-max))
        (insert "Agreed.\n")
        (setq-local epa-file-encrypt-to '("ann@example.org" "bob@example.org"))
        (save-buffer)
        (epg-sign-file context "letter" "letter.sig" 'detached)
    """
    emacs(desk, edit).checked()
    assert gpg.run("--decrypt", desk.folder / "whole.gpg") == LETTER + b"Agreed.\n"
    assert desk.signers(desk.read("letter.sig"), LETTER) == [desk.ann]


def test_emacs_tells_good_from_bad(desk: Desk) -> None:
    leave_inputs(desk)
    verify = """
        (dolist (pair '(("bob.sig" "letter") ("bob.sig" "other") ("eve.sig" "letter")))
          (epg-verify-file context (car pair) (cadr pair))
          (print (mapcar 'epg-signature-status (epg-context-result-for context 'verify))))
    """
    assert emacs(desk, verify).checked().split() == [b"(good)", b"(bad)", b"(no-pubkey)"]
    emacs(desk, '(insert-file-contents "changed.gpg") (princ (buffer-string))').assert_refused(255, "Decryption failed")
