"""Messages: the same command lines go to GnuPG and to cypher in its place, and must have the same effects."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pytest

from differential import Pair, Result
from programs import DAY, LETTER, GnuPG, flipped, reports

LATIN = b"Gr\xfc\xdfe \n- dash\nend\n"
# GnuPG's lines that only inform, and that cypher does not write.
INFORMATIONAL = {"KEY_CONSIDERED", "KEYEXPIRED", "PLAINTEXT_LENGTH", "INQUIRE_MAXLEN", "CARDCTRL"}
# The place of these lines follows from when each program does the work.
UNORDERED = ("DECRYPTION_KEY", "NO_SECKEY", "BEGIN_SIGNING", "SIG_CREATED")


def make_files(gpg: GnuPG, keys: dict[str, str]) -> dict[str, bytes]:
    """Returns the files that each line starts with. The messages are all of the letter."""

    def made(*words: str, age: int = 5 * DAY) -> bytes:
        return gpg.run("-z0", *words, stdin=LETTER, password="pw", age=age)

    files = {"letter": LETTER, "latin": LATIN, "other": b"Meet me at one.\n", "empty": b"", "pw": b"pw\n"}
    files |= {f"{name.lower()}.sig": made("-bu", name) for name in ["Ann", "Bob", "Rex", "Una"]}
    files |= {f"to-{name.lower()}.gpg": made("-er", name) for name in ["Ann", "Bob", "Lou", "Una"]}
    files |= {f"from-{name.lower()}.gpg": made("-ser", "Ann", "-u", name) for name in ["Bob", "Rex", "Una"]}
    files |= {
        "eve.sig": made("-bu", "Eve", age=10 * DAY - 60),
        "expired.sig": made("-bu", "Bob", "--default-sig-expire", "1d"),
        "notation.sig": made("-bu", "Bob", "-N", "a@example.org=b c", "--sig-policy-url", "https://example.org"),
        "doc": LETTER,
        "doc.sig": made("-bu", "Bob"),
        "armored.asc": made("-abu", "Bob"),
        "latin.sig": gpg.run("-btu", "Bob", stdin=LATIN),
        "clear-latin.asc": gpg.run("--clearsign", "-u", "Bob", stdin=LATIN),
        "clear-crlf.asc": gpg.run("--clearsign", "-u", "Bob", stdin=b"one\r\ntwo\r\n"),
        "two.sig": made("-b", "-u", "Ann", "-u", "Bob"),
        "bob-una.sig": made("-b", "-u", "Bob", "-u", "Una"),
        "clear.asc": made("--clearsign", "-u", "Bob"),
        "clear-una.asc": made("--clearsign", "-u", "Una"),
        "inline.gpg": made("-su", "Bob"),
        "literal.gpg": made("--store"),
        "to-ann.asc": made("-aer", "Ann"),
        "to-three.gpg": made("-e", "-r", "Una", "-r", "Ann", "-r", "Bob"),
        "hidden.gpg": made("-eR", "Ann"),
        "hidden-bob.gpg": made("-eR", "Bob"),
        "password.gpg": made("-c"),
        "both.gpg": made("-cer", "Bob"),
        "text.gpg": gpg.run("-ter", "Ann", stdin=LATIN),
        "named.gpg": made("-er", "Ann", "--set-filename", "a b%"),
        "no-mdc.gpg": made("--rfc2440", "--cipher-algo", "AES", "-er", "Ann"),
        "ann.pub": gpg.run("--export", keys["Ann"]),
        "bob.pub": gpg.run("--export", keys["Bob"]),
        "bob.asc": gpg.certificate(keys["Bob"]),
        "una.pub": gpg.run("--export", keys["Una"]),
    }
    return files | {
        "altered.asc": files["clear.asc"].replace(b"noon", b"moon"),
        "altered.gpg": files["inline.gpg"].replace(b"noon", b"moon"),
        "modified.gpg": flipped(files["to-ann.gpg"], -25),
        "cut.gpg": files["to-ann.gpg"][:-10],
        "cut.asc": files["to-ann.asc"][:150],
        "cut.sig": files["bob.sig"][:-10],
    }


@dataclass
class Scene:
    """Two sides with the same keys and files, and a GnuPG with everyone's secrets that reads what they make."""

    pair: Pair
    files: dict[str, bytes]
    judge: GnuPG

    def run(self, line: str) -> tuple[Result, Result]:
        """Returns GnuPG's result and cypher's, without what must differ from one run to the next."""
        self.pair.lay_out(self.files)
        theirs, ours = (replace(r, status=comparable(r.status)) for r in self.pair.run(line, omitting=INFORMATIONAL))
        if theirs.output and ours.output and theirs.output != ours.output:
            theirs.output, ours.output = self.meaning(theirs.output), self.meaning(ours.output)
        for name in theirs.files.keys() & ours.files.keys():
            if theirs.files[name] != ours.files[name]:
                theirs.files[name], ours.files[name] = self.meaning(theirs.files[name]), self.meaning(ours.files[name])
        return theirs, ours

    def meaning(self, made: bytes) -> bytes:
        """Returns the armor's heading, the recipients, the cipher, the signatures and the data of a new message."""
        (self.judge.home / "made").write_bytes(made)
        for data in [None, LETTER, LATIN, LETTER + self.files["other"]]:
            words = (
                ["--decrypt", self.judge.home / "made"] if data is None else ["--verify", self.judge.home / "made", "-"]
            )
            outcome = self.judge.attempt("--status-fd", "2", *words, stdin=data or b"", password="pw")
            if outcome.status == 0:
                heading = made.splitlines()[0] if made.startswith(b"-----") else b"binary"
                signatures = sorted([fields[0], *fields[6:]] for fields in reports(outcome.errors, "VALIDSIG"))
                encryption = sorted(reports(outcome.errors, "ENC_TO")) + reports(outcome.errors, "DECRYPTION_INFO")
                return repr((heading, encryption, signatures, outcome.output)).encode()
        return made


def comparable(status: list[str]) -> list[str]:
    """cypher repeats no unchecked name after NEWSIG, and works SIG_ID out in its own way."""
    lines = [re.sub(r"^(NEWSIG|SIG_ID) \S+", r"\1", line) for line in status]
    return [line for line in lines if not line.startswith(UNORDERED)] + sorted(
        line for line in lines if line.startswith(UNORDERED)
    )


@pytest.fixture(scope="module")
def scene() -> Iterator[Scene]:
    """Both sides have the secrets of Ann, Nia (P-384), Pia (P-521), Lou (locked) and Old (expired).

    They have the certificates of Bob, Eve (expired) and Rex (revoked), and nothing of Una.
    """
    with GnuPG() as gpg, Pair() as pair:
        keys = {name: gpg.keygen(name) for name in ["Ann", "Bob", "Rex", "Una"]}
        keys |= {name: gpg.keygen(name, expires="1d") for name in ["Eve", "Old"]}
        keys |= {name: gpg.keygen(name, curve) for name, curve in [("Nia", "nistp384"), ("Pia", "nistp521")]}
        keys["Lou"] = gpg.keygen("Lou", password="pw")
        files = make_files(gpg, keys)
        gpg.run("--import", stdin=gpg.revocation(keys["Rex"]))
        secrets = b"".join(gpg.secret_key(keys[name], "pw") for name in ["Ann", "Nia", "Pia", "Lou", "Old"])
        pair.prepare("gpg --batch --import", stdin=secrets)
        pair.prepare("gpg --import", stdin=gpg.run("--export", "Bob", "Eve", "Rex"))
        trusted = "".join(f"{keys[name]}:6:\n" for name in ["Ann", "Nia", "Pia", "Lou"])
        pair.prepare("gpg --import-ownertrust && gpg --check-trustdb", stdin=trusted.encode())
        # These are cypher's defaults.
        with (pair.gnupg.home / "gpg.conf").open("a") as options:
            options.write("personal-digest-preferences SHA512\ns2k-digest-algo SHA256\n")
        # GnuPG's agent must forget a password, as cypher does.
        (pair.gnupg.home / "gpg-agent.conf").write_text("disable-scdaemon\ndefault-cache-ttl 0\nmax-cache-ttl 0\n")
        pair.gnupg.run("gpgconf --reload gpg-agent")
        yield Scene(pair, files, gpg)


SUCCESSES = r"""
gpg -er ann@example.org letter
gpg -aer Ann -o - letter
gpg --batch --always-trust -e -r Bob -r Ann <letter
gpg --batch --yes -er Ann -o other letter
gpg --batch -er Ann -o /dev/null letter
echo y | gpg --command-fd 0 --no-tty -er Ann -o other letter
gpg -ef una.pub letter
gpg -eF ann.pub letter
gpg -e -R Ann -r Nia letter
gpg --throw-keyids -er Ann letter
gpg -e --default-recipient-self --default-key Ann letter
gpg --group 'all=Ann Nia' -er all letter
gpg --encrypt-to Nia -er Ann letter
gpg --encrypt-to Nia --no-encrypt-to -er Ann letter
gpg --cipher-algo AES128 -er Ann letter
gpg -ter Ann latin
gpg -e -r Ann -z 0 -z9 --compress-algo none letter
gpg --dry-run -er Ann letter
gpg -ser Ann -u Ann letter
gpg -sear Ann -u Ann -u Pia letter
gpg --batch --passphrase pw -c letter
gpg --batch --passphrase-file pw --cipher-algo AES192 -ac letter
gpg --batch --passphrase-fd 4 -c letter 4<pw
cat pw letter | gpg --batch --passphrase-fd 0 -c
gpg --batch --passphrase pw -cer Ann letter
gpg --sym --batch --passphrase=pw letter
gpg -s letter
gpg -sau Ann <letter
gpg -stu Ann latin
gpg -bu Ann letter
gpg -abu Ann letter
gpg -sbo x -uAnn -- - <letter
gpg -bu Ann -o x letter other
gpg -btu Ann -o x latin
gpg -b -u Ann -u Pia letter
gpg --detach --arm --local=Ann --out x letter
gpg --clear -u Ann letter
gpg -abs --clearsign -u Ann -o x letter
gpg --clearsign -u Ann <latin
gpg --clearsign -u Ann <empty
printf abc | gpg --clearsign -u Ann
printf 'abc\n\n' | gpg --clearsign -u Ann
gpg --clearsign -u Ann letter && gpg --verify letter.asc
gpg --clearsign -u Ann latin && gpg --verify latin.asc
gpg -bu Ann --digest-algo sha256 letter
gpg -bu Nia --digest-algo SHA384 letter
gpg -bu Pia --digest-algo=SHA512 letter
gpg -bu Ann --personal-digest-preferences SHA384 letter
gpg --batch --pinentry-mode loopback --passphrase pw -bu Lou letter
gpg -d to-ann.gpg
gpg -d <to-ann.asc
gpg -d -o x to-three.gpg
gpg -d hidden.gpg
gpg -d text.gpg
gpg -d named.gpg
gpg -d from-bob.gpg
gpg -d --skip-verify from-una.gpg
gpg --dry-run -d to-ann.gpg
cat letter to-ann.asc letter | gpg -d
gpg --batch --passphrase pw -d password.gpg
gpg --batch --passphrase pw --cipher-algo 3DES --digest-algo SHA1 -d password.gpg
echo pw | gpg --command-fd 0 --pinentry-mode loopback -d password.gpg
echo pw | gpg --command-fd 0 --pinentry-mode loopback -d to-lou.gpg
gpg -d inline.gpg
gpg -d clear.asc
gpg -d clear-latin.asc
gpg -d clear-crlf.asc
gpg -d doc.sig
gpg --list-only -d to-three.gpg
gpg --list-only --batch -d password.gpg
gpg --enable-special-filenames -o '-&5' -d -- '-&4' 4<to-ann.gpg 5>x
gpg --enable-special-filenames --verify -- '-&4' '-&5' 4<bob.sig 5<letter
gpg --verify ann.sig letter
gpg --verify armored.asc - <letter
gpg --verify - letter <bob.sig
gpg --verify latin.sig latin
gpg --verify two.sig letter
gpg --verify doc.sig
gpg --verify clear.asc
gpg --verify -o x clear.asc
gpg --verify inline.gpg
gpg --trust-model always --verify bob.sig letter
gpg --no-default-keyring --keyring ./una.pub --verify una.sig letter
command gpg --status-file x --logger-fd 5 --verify bob.sig letter 5>/dev/null && grep -c GOODSIG x && rm x
gpgv --keyring ./bob.pub bob.sig letter
gpgv --keyring ./bob.pub -o - clear.asc
gpgv --keyring ./bob.pub --output other inline.gpg
gpgv --keyring ./bob.pub --keyring ./una.pub <clear-una.asc
gpg to-ann.gpg
gpg <to-ann.gpg
gpg clear.asc
gpg --batch doc.sig
gpg -r Ann --encrypt-files letter other
cp letter 'a b' && printf 'a b\nother\n' | gpg -r Ann --multifile -ea
gpg --decrypt-files to-ann.gpg from-bob.gpg
gpg --verify-files clear.asc inline.gpg doc.sig
gpg --enarmor letter
gpg --enarmor <empty
gpg --dearmor bob.asc
gpg --dearmor <bob.pub
cat bob.asc bob.asc | gpg --dearmour
gpg --list-only --list-packets to-three.gpg | grep ^:
gpg --list-packets bob.pub | grep -E '^:|keyid|created 1|issuer fpr'
gpg --print-md sha256 letter other && gpg --print-md SHA512 <letter && gpg --print-md sha384 to-three.gpg
gpg --print-md sha512 "$(printf './%.0s' {1..20})letter" && gpg --with-colons --print-md sha224 letter
gpg --gen-random 1 16 | wc -c && gpg --armor --gen-random 2 100 | wc
gpg -d to-ann.gpg 2>&1 >/dev/null
""".strip().splitlines()

FAILURES = r"""
gpg --batch -er nobody@example.org letter
gpg --batch -e -r Ann -r Una letter
gpg --batch -e letter
gpg --batch --default-recipient-self --no-default-recipient -e letter
gpg --batch -er Ann missing
gpg --batch -er Ann -o nowhere/x letter
gpg --batch -er Ann -o other letter
gpg --batch -ser Ann -u Bob letter
gpg --batch -ser Una -u Una letter
gpg -bu Bob letter
gpg -bu Una letter
gpg -bu Ann missing
gpg -d to-bob.gpg
gpg -d -o x to-una.gpg
gpg --batch --pinentry-mode loopback --passphrase pw -d hidden-bob.gpg
gpg -d from-una.gpg
gpg -d clear-una.asc
gpg -d missing
gpg -d bob.pub
gpg -d -- '-&4' 4<to-ann.gpg
gpg --batch --verify bob.sig other
gpg --verify una.sig letter
gpg --verify bob-una.sig letter
gpg --verify missing letter
gpg --verify to-ann.gpg
gpg --verify bob.asc letter
gpgv --keyring ./bob.pub ann.sig letter
gpgv --keyring ./bob.pub bob-una.sig letter
gpg --dearmor missing
gpg --frobnicate
gpg --dec to-ann.gpg
gpg -X
gpg -o
gpg -e -d letter
gpg --status-fd 77 -d to-ann.gpg
gpg --options missing -d to-ann.gpg
""".strip().splitlines()

# Here GnuPG writes no FAILURE line, or one with a code of its own.
OTHER_FAILURES = r"""
gpg -er Ann -o other letter
gpg -er Ann letter -o x
gpg --batch -ef missing letter
gpg --batch --clearsign -er Ann letter
gpg --batch --passphrase '' -c letter
gpg --batch --passphrase-file missing -c letter
gpg --batch --passphrase-fd 7 -c letter
gpg -bu Ann --digest-algo foo letter
gpg -bu '' letter
gpg --multifile -s letter other
gpg --batch -r Ann --encrypt-files letter missing other
gpg --batch --decrypt-files to-ann.gpg to-bob.gpg missing.gpg hidden.gpg
gpg -d letter
gpg -d empty
gpg letter
gpg --verify bob.sig other
gpg --verify two.sig other
gpg --verify altered.asc
gpg --batch --verify doc.sig
gpg --verify bob.sig
gpg --verify bob.sig missing
gpg --verify empty letter
gpg --verify other letter
gpg --verify literal.gpg
gpgv --keyring ./bob.pub bob.sig other
gpgv --keyring ./bob.pub doc.sig
gpg --dearmor <letter
gpg --dearmor <empty
""".strip().splitlines()


@pytest.mark.parametrize("line", SUCCESSES)
def test_the_same_success(scene: Scene, line: str) -> None:
    theirs, ours = scene.run(line)
    assert theirs.code == 0, theirs.errors
    assert ours == theirs, ours.errors


@pytest.mark.parametrize("line", FAILURES)
def test_the_same_failure(scene: Scene, line: str) -> None:
    theirs, ours = scene.run(line)
    assert theirs.code != 0
    assert ours == theirs, ours.errors


@pytest.mark.parametrize("line", OTHER_FAILURES)
def test_the_same_failure_always_has_its_line(scene: Scene, line: str) -> None:
    theirs, ours = scene.run(line)
    assert theirs.code != 0
    assert "FAILURE" in ours.keywords
    for result in theirs, ours:
        result.status = [text for text in result.status if not text.startswith("FAILURE")]
    assert ours == theirs, ours.errors


@pytest.mark.parametrize(
    ("line", "their_line", "our_line"),
    [
        ("gpg --batch -er Eve letter", "INV_RECP 1 Eve", "INV_RECP 5 Eve"),
        ("gpg --batch -er Rex letter", "INV_RECP 1 Rex", "INV_RECP 4 Rex"),
        ("gpg -bu Old letter", "INV_SGNR 9 Old", "INV_SGNR 5 Old"),
        ("gpg --batch --pinentry-mode loopback --passphrase no -bu Lou letter", "FAILURE sign 67108875", None),
        ("gpg --batch --pinentry-mode loopback --passphrase no -d to-lou.gpg", "ERROR pkdecrypt_failed 67108875", None),
        ("gpg --batch --pinentry-mode error -bu Lou letter", "FAILURE sign", None),
        ("gpg --batch --passphrase no -d password.gpg", "DECRYPTION_FAILED", None),
        ("gpg --batch --passphrase no --list-packets password.gpg >/dev/null", "DECRYPTION_FAILED", None),
        ("gpg --batch -d -o other to-ann.gpg", "DECRYPTION_OKAY", "FAILURE decrypt"),
        ("cp to-ann.gpg x; gpg --batch x; code=$?; rm x; exit $code", "DECRYPTION_OKAY", "DECRYPTION_FAILED"),
        ("gpg -d cut.asc", "NODATA", "BADARMOR"),
        ("gpg --verify cut.sig letter", "NODATA 3", None),
        ("gpg --weak-digest SHA256 --verify bob.sig letter", "ERRSIG", None),
    ],
)
def test_the_same_failure_told_in_other_lines(scene: Scene, line: str, their_line: str, our_line: str | None) -> None:
    for result, wanted in zip(scene.run(line), [their_line, our_line or their_line], strict=True):
        assert (result.code, result.output, result.files) == (2, b"", {})
        assert any(text.startswith(wanted) for text in result.status), result


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("gpg -d to-bob.gpg", "gpg: decryption failed: No secret key"),
        ("gpg --batch --passphrase no -d both.gpg", "gpg: decryption failed: "),
        ("gpg --verify bob.sig letter", 'gpg: Good signature from "Bob <bob@example.org>" [unknown]'),
        ("gpg --verify bob.sig other", 'gpg: BAD signature from "Bob <bob@example.org>"'),
        ("gpg --verify una.sig letter", "gpg: Can't check signature: No public key"),
    ],
)
def test_the_words_that_scripts_look_for(scene: Scene, line: str, phrase: str) -> None:
    assert [phrase in result.errors for result in scene.run(line)] == [True, True]


# The differences that cypher's policy makes.


@pytest.mark.parametrize(
    ("name", "codes", "verdict"),
    [
        ("modified.gpg", (2, 2), "BADMDC"),
        ("cut.gpg", (2, 2), "FAILURE"),
        ("no-mdc.gpg", (0, 2), "DECRYPTION_FAILED"),
        ("literal.gpg", (0, 2), "UNEXPECTED"),
        ("altered.asc", (1, 1), "BADSIG"),
        ("altered.gpg", (1, 1), "BADSIG"),
    ],
)
def test_no_unauthenticated_plaintext(scene: Scene, name: str, codes: tuple[int, int], verdict: str) -> None:
    theirs, ours = scene.run(f"gpg {'--ignore-mdc-error' * (name == 'no-mdc.gpg')} -d {name}")
    assert (theirs.code, ours.code) == codes
    assert (b"Meet me" in theirs.output, ours.output) == (True, b"")
    assert verdict in ours.keywords


@pytest.mark.parametrize(
    ("line", "their_code", "verdict"),
    [
        ("gpg --verify rex.sig letter", 0, "REVKEYSIG"),
        ("gpg -d from-rex.gpg", 0, "REVKEYSIG"),
        ("gpg --verify expired.sig letter", 1, "EXPSIG"),
    ],
)
def test_only_a_good_signature_is_valid(scene: Scene, line: str, their_code: int, verdict: str) -> None:
    theirs, ours = scene.run(line)
    assert (theirs.code, ours.code) == (their_code, 1)
    assert {verdict, "VALIDSIG"} <= set(theirs.keywords)
    assert {verdict, "VALIDSIG", "GOODSIG", "SIG_ID"} & set(ours.keywords) == {verdict}


def test_a_signature_is_judged_by_its_key_as_it_was_then(scene: Scene) -> None:
    theirs, ours = scene.run("gpg --verify eve.sig letter")
    assert (theirs.code, ours.code) == (0, 0)
    assert ("EXPKEYSIG" in theirs.keywords, "GOODSIG" in ours.keywords) == (True, True)


@pytest.mark.parametrize(
    ("line", "codes"),
    [
        # A bad signature weighs more than an unknown one.
        ("gpg --verify bob-una.sig other", (2, 1)),
        # A signed message does not vouch for another text beside it.
        ("cp clear.asc other.asc; gpg --verify other.asc", (0, 2)),
        ("cp inline.gpg other.sig; gpg --verify other.sig", (0, 2)),
        # Validity does not stop encryption.
        ("gpg --batch -er Bob letter", (2, 0)),
        # No other key signs in the place of one that is missing.
        ("gpg -b --default-key Una letter", (0, 2)),
        ("gpg -bu Ann --digest-algo SHA1 letter", (0, 2)),
        ("gpg -bu Ann --digest-algo SHA224 letter", (0, 2)),
        ("gpg --batch --passphrase pw --cipher-algo CAST5 -c letter", (0, 2)),
        ("gpg -bu Ann -N a@example.org=b letter", (0, 2)),
        ("gpg --store letter", (0, 2)),
        ("gpgv --keyring ./bob.asc bob.sig letter", (2, 0)),
        ("gpgv --keyring ./missing --keyring ./bob.pub bob.sig letter", (2, 0)),
    ],
)
def test_another_exit_code(scene: Scene, line: str, codes: tuple[int, int]) -> None:
    assert tuple(result.code for result in scene.run(line)) == codes


def test_the_text_of_an_unknown_signer_is_not_written_by_verify(scene: Scene) -> None:
    theirs, ours = scene.run("gpg --verify -o x clear-una.asc")
    assert (theirs.code, theirs.files, ours.code, ours.files) == (2, {"x": LETTER}, 2, {})


def test_the_usual_hash_is_sha_512(scene: Scene) -> None:
    theirs, ours = scene.run("gpg --no-options -bu Ann letter")
    assert (theirs.status[0], ours.status[0]) == ("BEGIN_SIGNING H8", "BEGIN_SIGNING H10")


@pytest.mark.parametrize(("signer", "digest"), [("Nia", "SHA256"), ("Pia", "SHA384")])
def test_a_hash_that_is_too_short_for_the_curve_gives_way(scene: Scene, signer: str, digest: str) -> None:
    theirs, ours = scene.run(f"gpg -bu {signer} --digest-algo {digest} letter")
    assert (theirs.code, ours.code, ours.status[0]) == (2, 0, "BEGIN_SIGNING H10")
    assert b"'19', '10', '00'" in scene.meaning(ours.files["letter.sig"])


def test_a_message_has_no_file_name_time_or_comment(scene: Scene) -> None:
    theirs, ours = scene.run(
        "gpg --comment hi --set-filename x -aer Ann letter; grep -c Comment letter.asc; gpg -d <letter.asc"
    )
    assert (theirs.output[:1], "PLAINTEXT 62 TIME x" in theirs.status) == (b"1", True)
    assert (ours.output[:1], "PLAINTEXT 62 0" in ours.status) == (b"0", True)


def test_notations_are_not_reported(scene: Scene) -> None:
    theirs, ours = scene.run("gpg --verify notation.sig letter")
    others = [line for line in theirs.status if not line.startswith(("NOTATION_", "POLICY_URL"))]
    assert theirs.status != others == ours.status


def test_each_of_gpgs_options_is_known(scene: Scene) -> None:
    """An option is answered, ignored or refused by name, so no abbreviation can come to mean another."""
    names = re.findall(r"^--[a-z].*", scene.pair.gnupg.run("gpg --dump-options").output.decode(), re.MULTILINE)
    assert len(names) > 300
    # The last word is the first that is unknown, so nothing is done.
    result = scene.pair.cypher.run('for name; do gpg "$name=" --frobnicate; done', *names)
    assert set(re.findall(r'invalid option "(.*)"', result.errors)) == {"--frobnicate"}
