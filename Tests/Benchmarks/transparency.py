"""A log of a million entries beside one of 1,000. Run it with `make bench-log`. It fails at a ratio over 2."""

import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pysequoia as sq

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "Interop"))

from logs import LOOK_UP, Operator, look_up  # noqa: E402
from programs import Cypher, execute, user_id  # noqa: E402

SIZES = [1_000, 1_000_000]
# Each certificate has this many addresses, and so makes as many entries.
ADDRESSES = 10
BATCH = 2_000
SINGLES = 20

# Each request is for an address picked at random from those in the log.
SCRIPT = """
function init(arguments) name, count = arguments[1], tonumber(arguments[2]) end
function request()
    return wrk.format("POST", nil, nil, '{"address": "' .. name .. math.random(count) .. '@example.org"}')
end
"""


def certificate(number: int) -> bytes:
    names = [user_id(f"User{number * ADDRESSES + each + 1}") for each in range(ADDRESSES)]
    return bytes(sq.Tsk.generate(user_ids=names).extract_certificate())


def seconds(user: Cypher, *words: str | Path) -> float:
    started = time.perf_counter()
    user.run(*words)
    return time.perf_counter() - started


def add(log: Operator, certificates: list[bytes]) -> float:
    return seconds(log, "log", "add", log.home, log.file("batch", b"".join(certificates)))


def look_ups_a_second(log: Operator, address: str, name: str, size: int) -> float:
    script = log.file("look-up.lua", SCRIPT.encode())
    report = execute(["wrk", "-t1", "-c16", "-d3s", "-s", script, f"http://{address}{LOOK_UP}", name, str(size)])
    text = report.checked().decode()
    assert not re.search("Non-2xx|Socket errors", text), text
    return float(re.findall(r"Requests/sec:\s*(\S+)", text)[0])


def row(name: str, values: list[float]) -> None:
    print(f"| {name} | {' | '.join(f'{value:,.0f}' for value in values)} |", flush=True)


def measure(folder: Path, certificates: list[bytes]) -> float:
    logs = [Operator(folder / str(size)) for size in SIZES]
    keys = [log.start() for log in logs]
    print(f"| Entries | {SIZES[0]:,} | {SIZES[1]:,} |\n|---|---|---|")
    counts = [size // ADDRESSES for size in SIZES]
    filling = [
        count * ADDRESSES / sum(add(log, certificates[at : min(at + BATCH, count)]) for at in range(0, count, BATCH))
        for log, count in zip(logs, counts, strict=True)
    ]
    row("Appends a second, in batches", filling)
    row(
        "One more certificate, ms",
        [statistics.median(add(log, [one]) for one in certificates[-SINGLES:]) * 1000 for log in logs],
    )
    # A server that has run for a while has its database in the system's cache.
    for log in logs:
        execute(["cksum", log.home / "private/store.db"]).checked()
    with logs[0].serving() as small, logs[1].serving() as large:
        served = list(zip(logs, [small, large], SIZES, strict=True))
        assert all(look_up(address, f"user{size}@example.org")["keys"] for _, address, size in served)
        pairs = [[look_ups_a_second(log, address, "user", size) for log, address, size in served] for _ in range(5)]
        row("Look-ups a second", [statistics.median(side) for side in zip(*pairs, strict=True)])
        row("The same for absent addresses", [look_ups_a_second(log, at, "absent", size) for log, at, size in served])
        readers = [Cypher(folder / f"reader-{size}") for size in SIZES]
        for reader, address, key in zip(readers, [small, large], keys, strict=True):
            reader.run("log", "pin", f"http://{address}", key)
        row("`log audit`, ms", [seconds(reader, "log", "audit", "absent@example.org") * 1000 for reader in readers])
        fresh = ["encrypt", "--fresh", "-r", "user1@example.org"]
        row("`encrypt --fresh`, the first time, ms", [seconds(reader, *fresh) * 1000 for reader in readers])
        row("The same with cached tiles, ms", [seconds(reader, *fresh) * 1000 for reader in readers])
    return statistics.median(few / many for few, many in pairs)


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        made = list(pool.map(certificate, range(SIZES[-1] // ADDRESSES + SINGLES), chunksize=500))
    # On a disk, since an append waits for it.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        ratio = measure(Path(scratch), made)
    print(f"\nA look-up in the larger log takes {ratio:.2f} times as long.")
    sys.exit(ratio > 2)
