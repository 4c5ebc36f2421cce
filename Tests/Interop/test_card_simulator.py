"""GnuPG accepts the simulated card, so what other tests learn from that card says something about real ones."""

from pathlib import Path

import pytest

from card_simulator import DECIPHER, GET_RESPONSE, SIGN, SimulatedCard
from cards import CardGnuPG, IndependentCard, Pcscd
from programs import LETTER


def assert_signs_and_decrypts(gpg: CardGnuPG, card: SimulatedCard, key: str) -> None:
    message = gpg.run("--local-user", key, "--recipient", key, "--sign", "--encrypt", stdin=LETTER)
    assert gpg.check("--decrypt", stdin=message) == (LETTER, [key])
    assert card.signature_count == 1
    assert [command.status for command in card.received(DECIPHER)] == [0x9000]


def test_gnupg_reads_whichever_card_is_in_the_reader(pcscd: Pcscd, card_gpg: CardGnuPG, tmp_path: Path) -> None:
    card = pcscd.insert(SimulatedCard(serial=0x1234, one_signature_per_pin=True))
    card.pin.tries = 2
    status = card_gpg.card_status()
    assert (status["version"], status["serial"]) == (["0304"], ["00001234"])
    assert (status["forcepin"], status["pinretry"]) == (["1"], ["2", "0", "3"])

    card_gpg.release()
    pcscd.pull()
    assert card_gpg.attempt("--card-status").status == 2

    card_gpg.release()
    pcscd.insert(IndependentCard(tmp_path))
    assert card_gpg.card_status()["pinretry"][0] == "3"


@pytest.mark.parametrize(
    ("primary", "subkey", "options"),
    [
        ("ed25519", "cv25519", {}),
        ("nistp256", "nistp256", {"wraps_templates": False}),
        ("rsa2048", "rsa2048", {"chaining": False}),
        ("rsa2048", "rsa2048", {"extended_lengths": False, "rsa_with_crt": True}),
    ],
    ids=["curve25519", "nistp256", "rsa-extended", "rsa-short"],
)
def test_gnupg_uses_the_keys_that_it_moved_to_the_card(
    pcscd: Pcscd, card_gpg: CardGnuPG, primary: str, subkey: str, options: dict[str, bool]
) -> None:
    card = pcscd.insert(SimulatedCard(**options))
    key = card_gpg.keygen("Bob", primary, subkey)
    card_gpg.move_to_card(key)
    assert card.signing.fingerprint.hex().upper() == key
    assert_signs_and_decrypts(card_gpg, card, key)
    if not card.extended_lengths:
        assert card.received(GET_RESPONSE)
        assert any(command.cla == 0x10 for command in card.log)


def test_gnupg_derives_the_pins_that_the_card_expects(pcscd: Pcscd) -> None:
    card = SimulatedCard()
    card.set_up_kdf()
    pcscd.insert(card)
    with CardGnuPG(pcscd, shared=True) as gpg:
        key = gpg.keygen("Bob")
        gpg.move_to_card(key)
        assert_signs_and_decrypts(gpg, card, key)
    assert len(card.pin.value) == 32


def test_gnupg_fails_on_a_wrong_pin_and_on_a_pulled_card(pcscd: Pcscd, card_gpg: CardGnuPG) -> None:
    card = pcscd.insert(SimulatedCard())
    card_gpg.move_to_card(card_gpg.keygen("Bob"))
    card.log.clear()
    card_gpg.pin = "654321"
    assert "Bad PIN" in card_gpg.attempt("--sign", stdin=LETTER).errors
    assert (card.pin.tries, len(card.pin_attempts)) == (2, 1)

    card_gpg.pin, card.pull_at = "123456", SIGN
    assert card_gpg.attempt("--sign", stdin=LETTER).status == 2
    assert (pcscd.readers[0].card, card.signature_count, card.pin.tries) == (None, 0, 3)
