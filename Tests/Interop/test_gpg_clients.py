"""pass and GPGME, with cypher in gpg's place. Tests/Clients has the other clients."""

import ast
import textwrap
from pathlib import Path
from typing import Any

import pytest

from gpg_users import SYSTEM_PYTHON, Desk
from programs import LETTER, PASSWORD, GnuPG, flipped, user_id

ENTRY = ".password-store/mail/work.gpg"


@pytest.fixture
def desk(tmp_path: Path, gpg: GnuPG) -> Desk:
    return Desk(tmp_path, gpg)


def test_pass_keeps_entries_and_encrypts_them_again_for_a_new_reader(desk: Desk, gpg: GnuPG) -> None:
    desk.call("pass", "init", "ann@example.org").checked()
    desk.call("pass", "insert", "--multiline", "mail/work", stdin=LETTER).checked()
    assert desk.call("pass", "show", "mail/work").checked() == LETTER
    assert gpg.attempt("--decrypt", desk.folder / ENTRY).status == 2

    assert b"reencrypting" in desk.call("pass", "init", "ann@example.org", desk.bob).checked()
    shared = desk.read(ENTRY)
    assert gpg.run("--decrypt", stdin=shared) == LETTER
    # pass asks whom each entry is for, and leaves it alone if they are the right readers.
    desk.call("pass", "init", "ann@example.org", desk.bob).checked()
    assert desk.read(ENTRY) == shared

    desk.call("pass", "edit", "mail/work", EDITOR="sed -i s/noon/dusk/").checked()
    desk.call("pass", "generate", "--in-place", "mail/work", "20").checked()
    desk.call("pass", "mv", "mail/work", "home").checked()
    first, second = gpg.run("--decrypt", desk.folder / ".password-store/home.gpg").splitlines()
    assert (len(first), second) == (20, b"Meet me at dusk.")
    assert b"home" in desk.call("pass", "grep", "dusk").checked()


def test_pass_refuses_a_changed_entry_and_an_unknown_reader(desk: Desk) -> None:
    desk.call("pass", "init", desk.ann).checked()
    entry = desk.encrypted(LETTER)
    desk.file(".password-store/entry.gpg", entry)
    assert desk.call("pass", "show", "entry").checked() == LETTER
    desk.file(".password-store/entry.gpg", flipped(entry, -1))
    desk.call("pass", "show", "entry").assert_refused(2)

    desk.file(".password-store/.gpg-id", b"eve@example.org\n")
    assert "encryption aborted" in desk.call("pass", "insert", "--multiline", "mail/work", stdin=LETTER).errors
    assert not desk.has(ENTRY)


def test_pass_signs_its_list_of_readers_and_refuses_another(desk: Desk) -> None:
    desk = desk.using(PASSWORD_STORE_SIGNING_KEY=desk.ann)
    readers, signature = ".password-store/.gpg-id", ".password-store/.gpg-id.sig"
    desk.call("pass", "init", desk.ann).checked()
    assert desk.signers(desk.read(signature), desk.read(readers)) == [desk.ann]
    desk.call("pass", "generate", "first").checked()

    desk.file(readers, f"{desk.bob}\n".encode())
    desk.call("pass", "generate", "second").assert_refused(1, "is invalid")
    desk.file(signature, desk.signed(desk.bob, "--detach-sign", desk.read(readers)))
    desk.call("pass", "generate", "second").assert_refused(1, "is invalid")


GPGME_PROGRAM = """
import gpg
from gpg.constants.sig import mode
context = gpg.Context(armor=True)
ann, bob = context.get_key("ann@example.org", secret=True), context.get_key("bob@example.org")
context.signers = [ann]
def work({names}):
{body}
try:
    print(repr(work(**{values!r})))
except gpg.errors.GpgError as error:
    print(repr(f"{{type(error).__name__}}: {{error}}"))
"""


def gpgme(desk: Desk, body: str, **values: object) -> Any:  # noqa: ANN401
    """Runs the body of a function that uses python3-gpg. Returns its result, or the name and the text of its error."""
    body = textwrap.indent(textwrap.dedent(body), "    ")
    program = GPGME_PROGRAM.format(names=", ".join(values), body=body, values=values)
    return ast.literal_eval(desk.call(SYSTEM_PYTHON, "-", stdin=program.encode()).checked().decode())


def test_gpgme_lists_imports_exports_and_deletes_keys(desk: Desk, gpg: GnuPG) -> None:
    listing = "return sorted((key.uids[0].uid, key.fpr, key.uids[0].validity) for key in context.keylist(secret=own))"
    unknown, full, ultimate = 0, 4, 5
    known = [(user_id("Ann"), desk.ann, ultimate), (user_id("Bob"), desk.bob, full)]
    assert gpgme(desk, listing, own=True) == known[:1]

    imports = "return [(item.fpr, item.status) for _ in range(2) for item in context.key_import(data).imports]"
    assert gpgme(desk, imports, data=gpg.certificate(desk.eve)) == [(desk.eve, 1), (desk.eve, 0)]
    assert gpgme(desk, listing, own=False) == [*known, (user_id("Eve"), desk.eve, unknown)]
    gpgme(desk, "context.op_delete_ext(context.get_key(key), gpg.constants.DELETE_FORCE)", key=desk.eve)
    assert gpgme(desk, listing, own=False) == known

    create = """
        made = context.create_key(name, "ed25519", expires=False, sign=True, certify=True)
        context.create_subkey(context.get_key(made.fpr), "cv25519", expires=False, encrypt=True)
        return made.fpr, context.key_export(made.fpr)
    """
    key, certificate = gpgme(desk, create, name=user_id("Amy"))
    gpg.run("--import", stdin=certificate)
    message = gpg.run("--recipient", key, "--encrypt", stdin=LETTER)
    assert gpgme(desk, "return context.decrypt(data)[0]", data=message) == LETTER


def test_gpgme_makes_a_key_valid_by_signing_it(desk: Desk, gpg: GnuPG) -> None:
    sign = """
        context.key_import(data)
        context.key_sign(context.get_key(key), local=True, expires_in=lasting)
        return context.get_key(key).uids[0].validity
    """
    values, full = {"data": gpg.certificate(desk.eve), "key": desk.eve}, 4
    assert "Error" in gpgme(desk, sign, lasting=3600, **values)
    assert gpgme(desk, sign, lasting=False, **values) == full


def test_gpgme_signs_and_encrypts_for_gnupg(desk: Desk, gpg: GnuPG) -> None:
    write = """
        signed = [context.sign(data, mode=form)[0] for form in (mode.NORMAL, mode.CLEAR, mode.DETACH)]
        return context.encrypt(data, [bob])[0], *signed
    """
    *messages, detached = gpgme(desk, write, data=LETTER)
    assert [gpg.check("--decrypt", stdin=message) for message in messages] == [(LETTER, [desk.ann])] * 3
    assert desk.signers(detached, LETTER) == [desk.ann]


def test_gpgme_decrypts_only_what_is_whole_and_from_the_right_signer(desk: Desk) -> None:
    read = "return context.decrypt(data, verify=[bob])[0]"
    message = desk.encrypted(LETTER, "--sign", "--local-user", desk.bob)
    assert gpgme(desk, read, data=message) == LETTER
    assert gpgme(desk, read, data=flipped(message, -1)).startswith("GPGMEError")
    from_eve = desk.encrypted(LETTER, "--sign", "--local-user", desk.eve)
    assert gpgme(desk, read, data=from_eve).startswith("MissingSignatures")


def test_gpgme_verifies(desk: Desk) -> None:
    verify = "return [found.fpr for found in context.verify(data, signature, verify=[bob])[1].signatures]"
    by_bob, by_eve = (desk.signed(key, "--detach-sign", LETTER) for key in (desk.bob, desk.eve))
    assert gpgme(desk, verify, data=LETTER, signature=by_bob) == [desk.bob]
    assert gpgme(desk, verify, data=LETTER + b"!", signature=by_bob).endswith("Bad signature")
    assert gpgme(desk, verify, data=LETTER, signature=by_eve).endswith("No public key")
    assert gpgme(desk, "return context.verify(data)[0]", data=desk.signed(desk.bob, "--clearsign", LETTER)) == LETTER


def test_gpgme_gives_a_password_when_it_is_asked(desk: Desk, gpg: GnuPG) -> None:
    write = "return context.encrypt(data, sign=False, passphrase=password)[0]"
    assert gpg.run("--decrypt", stdin=gpgme(desk, write, data=LETTER, password=PASSWORD), password=PASSWORD) == LETTER
    read = "return context.decrypt(data, passphrase=password)[0]"
    message = gpg.run("--symmetric", stdin=LETTER, password=PASSWORD)
    assert gpgme(desk, read, data=message, password=PASSWORD) == LETTER
    assert gpgme(desk, read, data=message, password="wrong").startswith("GPGMEError")
