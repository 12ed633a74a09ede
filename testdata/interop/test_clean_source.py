"""cloudFiles.cleanSource archives each loaded file once, and no other."""

from random import Random

import pytest

from harness.cloud import CloudStream
from harness.race import lifetime, race
from harness.stream import options

KILLS = 20
SEED = 1
DAMAGED = {"a/damaged.json.gz": b"\x1f\x8b damaged"}


@pytest.fixture(params=["MOVE", "DELETE"])
def mode(request):
    return request.param


@pytest.fixture
def clean(place, mode):
    destination = [f"cloudFiles.cleanSource.moveDestination={place / 'archive'}"]
    return options(
        f"cloudFiles.cleanSource={mode}",
        "cloudFiles.cleanSource.retentionDuration=0s",
        *(destination if mode == "MOVE" else []),
    )


def test_racing_copies_archive_each_file_once(place, mode, clean, tmp_path):
    stream = CloudStream(tmp_path, place, place)
    stream.land_files(3)
    stream.source.fill(DAMAGED)
    assert stream.run(*clean, status=3)["filesArchived"] == 3
    stream.land_files(6)
    seconds, before = lifetime(stream, *clean), len(stream.landed)

    def land():
        # A run archives last, so behind a backlog every kill would hit the loading.
        if stream.source.names() == list(DAMAGED):
            stream.land_files(6)

    race(stream, *clean, kills=KILLS, seconds=seconds, land=land, random=Random(SEED))
    gone = stream.landed.keys() - stream.source.names()
    assert len(gone) > before, "the runs were killed too early to prove anything"
    stream.run(*clean)

    stream.assert_each_record_once()
    assert stream.source.contents() == DAMAGED
    archive = place / "archive"
    assert archive.contents() == (stream.landed if mode == "MOVE" else {})
    files = stream.inspect("files", "--state", "loaded")
    assert {file["path"]: (file["archive_mode"], file["move_location"]) for file in files} == {
        f"{stream.source}{name}": (mode, f"{archive}{name}" if mode == "MOVE" else None)
        for name in stream.landed
    }


def test_a_path_that_comes_back_is_a_new_file(place, mode, clean, tmp_path):
    stream, name, nights = CloudStream(tmp_path, place, place), "é +%/orders.json", []
    for night in range(3):
        stream.land_named([name])
        nights.append(stream.landed[name])
        summary = stream.run(*clean, cache=f"cache-{night}")
        assert (summary["filesLoaded"], summary["filesArchived"]) == (1, 1)

    stream.assert_each_record_once()
    assert stream.source.names() == []
    archive = (place / "archive").contents()
    assert sorted(archive.values()) == (nights if mode == "MOVE" else [])
    if mode == "MOVE":
        assert archive[name] == nights[0]
        assert all(n.startswith("é +%/orders") and n.endswith(".json") for n in archive)
