"""cypher beside GnuPG, age and sqv. Run it with `make bench`; arguments pick some of the groups in `GROUPS`.

The two sides run in turn, from file to file in memory. A busy machine only ever slows a run, so each side's figure is
its first quartile. The peers are the `gpg`, `age` and `sqv` on the PATH.
"""

import filecmp
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pysequoia as sq

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "Interop"))

from programs import CYPHER, GnuPG, execute, user_id  # noqa: E402

MEBIBYTE = 1 << 20
DEBIAN_KEYRING = "/usr/share/keyrings/debian-keyring.gpg"


class Bench:
    """Runs command lines in the current folder. In them, {cypher} and {gpg} stand for the programs with their homes."""

    def __init__(self, gpg: GnuPG) -> None:
        # A key that does not ask for OCB, whichever GnuPG makes it.
        with (gpg.home / "gpg.conf").open("a") as options:
            options.write('default-preference-list "AES256 SHA512 Uncompressed"\n')
        self.gpg = gpg
        key = gpg.keygen("Peer")
        # GnuPG remembers that it has checked a key's signatures only if it imported the key.
        secret = gpg.secret_key(key)
        gpg.run("--yes", "--delete-secret-and-public-key", key)
        gpg.run("--import", stdin=secret)
        self.words = {
            "cypher": f"{shlex.quote(str(CYPHER))} --home home",
            "gpg": f"gpg --homedir {gpg.home} --quiet --compress-level 0 --digest-algo SHA512",
        }
        self.has_ocb = b"--force-ocb" in execute(["gpg", "--dump-options"]).checked()
        self.run("{cypher} keygen v4 --no-passphrase", "{cypher} keygen v6 --profile advanced", "age-keygen -o age.key")

    def share_key(self, name: str, algorithm: str, uses: str) -> None:
        """Gives both sides one more key."""
        self.gpg.run("--passphrase", "", "--quick-generate-key", name, algorithm, uses)
        Path("shared").write_bytes(self.gpg.secret_key(name))
        self.run("{cypher} import shared")

    def run(self, *lines: str, check: bool = True) -> float:
        """The seconds that they take."""
        Path("out").unlink(missing_ok=True)
        filled = [line.format(**self.words) for line in lines]
        commands = [["sh", "-c", line] if "|" in line else shlex.split(line) for line in filled]
        started = time.perf_counter()
        for command in commands:
            subprocess.run(command, capture_output=True, check=check)
        return time.perf_counter() - started

    def compare(self, name: str, runs: int, ours: str, theirs: str, gives: str = "", check: bool = True) -> None:
        """Prints one row. `gives` names a file that our output must equal."""
        pairs = [(self.run(theirs, check=check), self.run(ours)) for _ in range(runs)]
        assert not gives or filecmp.cmp("out", gives, shallow=False), name
        peer, own = (sorted(side)[runs // 4] * 1000 for side in zip(*pairs, strict=True))
        print(f"| {name} | {own:,.1f} | {peer:,.1f} | {own / peer:.2f} |", flush=True)

    def both_ways(self, name: str, runs: int, plain: str, ours: str, theirs: str, their_decrypt: str) -> None:
        encrypt = f"{{cypher}} encrypt {ours} {plain} -o"
        self.compare(f"encrypt {name}", runs, f"{encrypt} out", f"{theirs} -o out {plain}")
        self.run(f"{encrypt} ours", f"{theirs} -o theirs {plain}")
        self.compare(f"decrypt {name}", runs, "{cypher} decrypt ours -o out", f"{their_decrypt} -o out theirs", plain)
        self.run("rm ours theirs")


def write_large() -> None:
    with Path("large").open("wb") as file:
        file.writelines(os.urandom(MEBIBYTE) for _ in range(512))


def large(bench: Bench) -> None:
    write_large()
    gpg, gpg_decrypt = "{gpg} --encrypt -r Peer", "{gpg} --decrypt"
    bench.both_ways("512 MiB, v4 / GnuPG", 7, "large", "-r v4 --binary", gpg, gpg_decrypt)
    if bench.has_ocb:
        bench.both_ways("512 MiB, v6 / GnuPG's OCB", 7, "large", "-r v6 --binary", f"{gpg} --force-ocb", gpg_decrypt)
    else:
        print("| v6 / GnuPG's OCB: not measured, as this GnuPG does not write OCB | | | |")
    bench.both_ways("512 MiB, v6 / age", 7, "large", "-r v6 --binary", "age -e -i age.key", "age -d -i age.key")
    bench.both_ways("512 MiB, armored / GnuPG", 7, "large", "-r v4 --armor", f"{gpg} --armor", gpg_decrypt)
    bench.compare("sign 512 MiB / GnuPG", 7, "{cypher} sign --key v4 large -o out", "{gpg} -u Peer -o out -b large")
    bench.run("{cypher} encrypt -r v4 large -o ours", f"{gpg} -o theirs large")
    piped = ("cat ours | {cypher} decrypt | cat >out", "cat theirs | {gpg} --decrypt | cat >out")
    bench.compare("decrypt 512 MiB in a pipe, v4 / GnuPG", 7, *piped, "large")
    bench.run("rm large ours theirs")


def limits(bench: Bench) -> None:
    """Each large workload beside a C loop over its slowest step."""
    write_large()
    source = shlex.quote(str(Path(__file__).with_name("limit.c")))
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        bench.run(f"cc -O2 {source} -lgcrypt -o {folder}/limit")
        bench.run(*(f"{{cypher}} encrypt -r {key} large -o {key}.gpg" for key in ["v4", "v6"]))
        for name, words, step in [
            ("encrypt 512 MiB, v4 / AES-CFB alone", "encrypt -r v4 --binary large", "CFB"),
            ("decrypt 512 MiB, v4 / SHA-1 alone", "decrypt v4.gpg", "SHA1"),
            ("encrypt 512 MiB, v6 / writing alone", "encrypt -r v6 --binary large", "write"),
            ("decrypt 512 MiB, v6 / writing alone", "decrypt v6.gpg", "write"),
            ("sign 512 MiB / SHA-512 alone", "sign --key v4 large", "SHA512"),
        ]:
            bench.compare(name, 5, f"{{cypher}} {words} -o out", f"{folder}/limit {step}")
    bench.run("rm large v4.gpg v6.gpg")


def compressed(bench: Bench) -> None:
    """GnuPG compresses unless it is told not to. The text is the start of an archive of the system's files."""
    bench.share_key("Zed", "future-default", "default")
    bench.run("tar c /usr/include /usr/share /usr/lib | head -c 256M >text")
    bench.run("{gpg} --compress-level 6 --compress-algo zlib -r Zed -o text.gpg --encrypt text")
    lines = ("{cypher} decrypt text.gpg -o out", "{gpg} -o out --decrypt text.gpg")
    bench.compare("decrypt 256 MiB that GnuPG has compressed / GnuPG", 5, *lines, "text")
    bench.run("rm text text.gpg")


def rsa(bench: Bench) -> None:
    Path("small").write_bytes(os.urandom(1024))
    bench.share_key("Rosa", "rsa4096", "sign,encr")
    bench.run("{gpg} -r Rosa -o rsa.gpg --encrypt small")
    lines = ("{cypher} decrypt rsa.gpg -o out", "{gpg} -o out --decrypt rsa.gpg")
    bench.compare("decrypt 1 KiB, RSA-4096 / GnuPG", 40, *lines, "small")
    lines = ("{cypher} sign --key Rosa small -o out", "{gpg} -u Rosa --armor -o out --detach-sign small")
    bench.compare("sign 1 KiB, RSA-4096 / GnuPG", 40, *lines)


def small(bench: Bench) -> None:
    Path("small").write_bytes(os.urandom(1024))
    bench.both_ways("1 KiB / GnuPG", 100, "small", "-r v4", "{gpg} --armor --encrypt -r Peer", "{gpg} --decrypt")
    sign, gpg_sign = "{cypher} sign --key v4 small -o", "{gpg} -u Peer --armor --detach-sign -o"
    bench.compare("sign 1 KiB / GnuPG", 100, f"{sign} out", f"{gpg_sign} out small")
    bench.run(f"{sign} our.sig", f"{gpg_sign} their.sig small")
    bench.compare("verify 1 KiB / GnuPG", 100, "{cypher} verify small -s our.sig", "{gpg} --verify their.sig small")
    bench.compare("encrypt 1 KiB / age", 100, "{cypher} encrypt -r v4 small -o out", "age -e -i age.key -o out small")
    bench.run("{cypher} export v4 -o v4.asc")
    verify = ("{cypher} verify small -s our.sig --signer-file v4.asc", "sqv --keyring v4.asc our.sig small")
    bench.compare("verify 1 KiB / sqv", 100, *verify)


def quantum(bench: Bench) -> None:
    """The profile `post-quantum` beside the default one. Each side has a store with its one key."""
    Path("small").write_bytes(os.urandom(1024))
    ours, theirs = (f"{shlex.quote(str(CYPHER))} --home {profile}" for profile in ["post-quantum", "universal"])
    for cypher in [ours, theirs]:
        profile = cypher.split()[-1]
        bench.run(f"{cypher} keygen Ann --no-passphrase --profile {profile}")
        bench.run(f"{cypher} encrypt -r Ann small -o {profile}.asc", f"{cypher} sign small -o {profile}.sig")
    for verb, words in [
        ("encrypt", "-r Ann small -o out"),
        ("decrypt", "PROFILE.asc -o out"),
        ("sign", "small -o out"),
        ("verify", "PROFILE.sig small"),
    ]:
        lines = (f"{cypher} {verb} {words.replace('PROFILE', cypher.split()[-1])}" for cypher in [ours, theirs])
        bench.compare(f"{verb} 1 KiB, `post-quantum` / the default profile", 300, *lines)


def many(bench: Bench) -> None:
    names = [f"{n}.txt" for n in range(1000)]
    for side in ["our", "their"]:
        Path(side).mkdir()
        for name in names:
            Path(side, name).write_bytes(name.encode().ljust(1024))
    for verb, words, gpg_words, suffix in [("encrypt", "-r v4", "-r Peer", ""), ("decrypt", "", "", ".gpg")]:
        ours, theirs = (" ".join(f"{side}/{name}{suffix}" for name in names) for side in ["our", "their"])
        bench.compare(
            f"{verb} 1,000 files of 1 KiB / GnuPG's `--multifile`",
            9,
            f"{{cypher}} {verb} {words} --force --each {ours}",
            f"{{gpg}} --yes --multifile --{verb} {gpg_words} {theirs}",
        )
    assert filecmp.cmpfiles("our", "their", names, shallow=False)[0] == names


def gpg(bench: Bench) -> None:
    """The same work through gpg's interface and through cypher's own, with the options that GPGME adds to a call."""
    stand_in = (
        f"{shlex.quote(str(CYPHER.with_name('cypher-gpg')))} --batch --no-sk-comments --status-fd 2 --no-tty"
        " --charset utf8 --enable-progress-filter --exit-on-status-write-error --logger-fd 2 --enable-special-filenames"
    )
    os.environ.update(CYPHER_HOME="home", GNUPGHOME="no-options")
    for size, runs, count in [("1 KiB", 300, 1024), ("128 MiB", 15, 128 * MEBIBYTE)]:
        Path("plain").write_bytes(os.urandom(count))
        bench.run("{cypher} encrypt -r v4 plain --force -o plain.gpg", "{cypher} sign plain --force -o plain.sig")
        for verb, words, own in [
            ("encrypt", "-r v4 -o out -e plain", "-r v4 --binary -o out plain"),
            ("decrypt", "-o out -d plain.gpg", "-o out plain.gpg"),
            ("sign", "-o out -b plain", "--binary -o out plain"),
            ("verify", "--verify plain.sig plain", "plain.sig plain"),
        ]:
            bench.compare(f"`cypher-gpg`, {size} / `{verb}`", runs, f"{stand_in} {words}", f"{{cypher}} {verb} {own}")
    bench.compare(
        "`cypher-gpg --with-colons -k` / `list --json`", 300, f"{stand_in} --with-colons -k", "{cypher} list --json"
    )
    bench.run("rm plain")


def keyring(bench: Bench) -> None:
    # GnuPG exits with 2 over the keys that it skips.
    imports = (f"{{cypher}} import {DEBIAN_KEYRING}", f"{{gpg}} --import {DEBIAN_KEYRING}")
    bench.compare("import Debian's keyring / GnuPG", 1, *imports, check=False)
    bench.compare("list it / GnuPG", 5, "{cypher} list", "{gpg} --list-keys")

    certificates = [bytes(sq.Tsk.generate(user_id(f"User{n}")).extract_certificate()) for n in range(10_000)]
    Path("one.pgp").write_bytes(certificates[0])
    Path("many.pgp").write_bytes(b"".join(certificates))
    bench.run(*(f"{CYPHER} --home {name} import {name}.pgp" for name in ["one", "many"]))
    many, one = (f"{CYPHER} --home {name} encrypt -r user0@example.org age.key -o out" for name in ["many", "one"])
    bench.compare("encrypt with 10,000 certificates stored / with one", 200, many, one)


def memory(bench: Bench) -> None:
    """Pipes past 4 GiB through both directions, signed, so that all of it waits for the signature."""
    script = """measure() { command time --format '%M %e' --output "$1.cost" "$0" --home home "$@"; }
        head --bytes "$2" /dev/zero | measure encrypt -r "$1" --sign --binary | measure decrypt --signer v4 | wc -c"""
    print(
        "\n| Piped through encrypt and decrypt | Peak MiB, encrypt | Peak MiB, decrypt | Seconds |\n|---|---|---|---|"
    )
    for key in ["v4", "v6"]:
        for gibibytes in [1, 5]:
            size = str(gibibytes << 30)
            counted = execute(["bash", "-o", "pipefail", "-c", script, CYPHER, key, size]).checked()
            assert counted.decode().strip() == size
            (sealing, _), (opening, seconds) = (
                Path(f"{side}.cost").read_text().split() for side in ["encrypt", "decrypt"]
            )
            print(f"| {gibibytes} GiB, {key} | {int(sealing) >> 10} | {int(opening) >> 10} | {seconds} |", flush=True)


GROUPS: dict[str, Callable[[Bench], None]] = {
    group.__name__: group for group in [large, limits, small, quantum, many, gpg, memory, compressed, rsa, keyring]
}

if __name__ == "__main__":
    for peer in ["gpg", "age", "sqv"]:
        print(peer, execute([peer, "--version"]).checked().decode().splitlines()[0].split()[-1])
    print("\n| Workload / peer | cypher, ms | Peer, ms | Ratio |\n|---|---|---|---|")
    # Both programs' homes are in memory too.
    tempfile.tempdir = "/dev/shm"
    with tempfile.TemporaryDirectory() as folder, GnuPG() as gnupg:
        os.chdir(folder)
        prepared = Bench(gnupg)
        for name in sys.argv[1:] or GROUPS:
            GROUPS[name](prepared)
