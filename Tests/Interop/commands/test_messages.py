"""`encrypt`, `decrypt`, `sign` and `verify`, and what they release of a message that fails."""

import json

import pytest

from programs import PROFILES, Cypher, flipped

each_profile = pytest.mark.parametrize("profile", PROFILES)


@each_profile
def test_a_changed_byte_releases_nothing(ann: Cypher, profile: str) -> None:
    ann.keygen("Ann", "--profile", profile)
    letter = ann.run("encrypt", "-r", "Ann", "--binary", stdin=b"hello")
    for index in range(len(letter) - 1, -1, -5):
        outcome = ann.attempt("decrypt", "-o", "opened", stdin=flipped(letter, index))
        assert outcome.status in (13, 29, 41), f"byte {index}: {outcome.errors}"
        assert not ann.has("opened"), f"byte {index}"


@each_profile
def test_a_long_message_with_a_bad_end_releases_only_authenticated_chunks(ann: Cypher, profile: str) -> None:
    ann.keygen("Ann", "--profile", profile)
    # The text is long enough to leave the spool's memory for its file.
    plain = b"\7" * (6 << 20)
    letter = ann.run("encrypt", "-r", "Ann", "--sign", "--binary", stdin=plain)
    assert ann.run("decrypt", "--signer", "Ann", stdin=letter) == plain
    files = ann.entries()
    for damaged in [flipped(letter, -1), letter[:-1000]]:
        outcome = ann.attempt("decrypt", stdin=damaged)
        assert outcome.status in (29, 41)
        assert outcome.output == (plain[: len(outcome.output)] if profile == "advanced" else b"")
        for options in ["--signer Ann", "-o opened", "-o /dev/stdout --signer Ann"]:
            ann.attempt("decrypt", *options.split(), stdin=damaged).assert_error(outcome.status)
    assert ann.entries() == files


@each_profile
def test_a_named_signer_must_have_signed(ann: Cypher, bob: Cypher, profile: str) -> None:
    ann.keygen("Ann", "--profile", profile)
    bob.keygen("Bob")
    bob.learn("Ann", ann)
    signed = bob.run("encrypt", "-r", "Ann", "--sign", stdin=b"hi")
    unknown = ann.attempt("decrypt", stdin=signed)
    assert unknown.checked() == b"hi"
    assert "not in the store" in unknown.errors
    bob.attempt("decrypt", stdin=signed).assert_error(29)

    ann.learn("Bob", bob)
    assert ann.run("decrypt", "--signer", "Bob", stdin=signed) == b"hi"
    ann.attempt("decrypt", "--signer", "Ann", stdin=signed).assert_error(3, "not a named signer")
    unsigned = bob.run("encrypt", "-r", "Ann", stdin=b"hi")
    ann.attempt("decrypt", "--signer", "Bob", stdin=unsigned).assert_error(3, "not signed")


def test_mixed_recipients_get_the_format_that_all_read(ann: Cypher, bob: Cypher) -> None:
    ann.keygen("Ann", "--profile", "advanced")
    ann.learn(bob.keygen("Bob"), bob)
    assert ann.notes("encrypt", "-r", "Ann") == ""
    letter = ann.attempt("encrypt", "-r", "Ann", "-r", "Bob", stdin=b"hi")
    assert "SEIPDv1" in letter.errors
    assert [user.run("decrypt", stdin=letter.checked()) for user in (ann, bob)] == [b"hi"] * 2


@pytest.mark.usefixtures("key")
@pytest.mark.parametrize("form", ["--clear", "--inline --binary"])
def test_signed_text_is_released_only_if_it_is_valid(ann: Cypher, bob: Cypher, form: str) -> None:
    text = b"- Pay 100.\n"
    signed = ann.run("sign", *form.split(), stdin=text)
    assert ann.run("verify", stdin=signed) == text
    assert ann.json("verify", "-o", "text", stdin=signed)["valid"] is True
    assert ann.read("text") == text
    bob.attempt("verify", stdin=signed).assert_error(3, "--signer-file")
    ann.attempt("decrypt", stdin=signed).assert_error(41, "verify")

    changed = flipped(signed, signed.index(b"Pay"))
    ann.attempt("verify", stdin=changed).assert_error(3, "BAD")
    report = ann.attempt("verify", "--json", "-o", "forged", stdin=changed)
    assert (report.status, json.loads(report.output)["valid"], ann.has("forged")) == (3, False, False)


def test_a_key_that_is_named_twice_signs_once(ann: Cypher, key: str) -> None:
    signed = ann.run("sign", "--inline", "--key", key, "--key", "Ann")
    assert ann.notes("verify", stdin=signed).count("Good signature") == 1


@pytest.mark.usefixtures("key")
def test_a_signature_finds_its_file_and_must_be_detached(ann: Cypher) -> None:
    ann.run("sign", ann.file("x.tar", b"one\n"), "-o", "x.tar.sig")
    assert ann.run("verify", "x.tar.sig") == b""
    for form in ["--inline", "--clear"]:
        ann.run("sign", form, "-fo", "x.tar.asc", stdin=b"other")
        ann.attempt("verify", "x.tar.asc").assert_error(41)
        ann.attempt("verify", "x.tar", "--signature", "x.tar.asc").assert_error(41)
    ann.run("sign", "x.tar", "--text", "-fo", "x.tar.asc")
    ann.file("x.tar", b"one\r\n")
    ann.run("verify", "x.tar.asc")
    ann.attempt("verify", "x.tar.sig").assert_error(3, "BAD")
    ann.shell("rm x.tar; cypher verify x.tar.sig").assert_error(61, "x.tar is not there")
