import json

import msgspec
import pytest

from ingest.kafka.batches import Batch, decode, encode
from ingest.signals import LostSight, Ref, Scope, Tick, Unreadable

POD = {"group": "", "kind": "Pod", "namespace": "ml", "name": "a"}


def record_with(signal):
    batch = json.loads(encode(Batch(cluster="prod", session="s", sequence=3, signals=[Tick(1), Tick(3)])))
    batch["signals"].insert(1, signal)
    return json.dumps(batch | {"added_later": True}).encode()


@pytest.mark.parametrize(
    ("signal", "replacements"),
    [
        ({"type": "Progress", "at": 2, "pod": POD}, []),
        ({"type": "Event", "at": 2, "about": POD}, []),
        ({"type": "Seen", "at": 2, "obj": {"type": "Queue", "ref": POD}}, [Unreadable(2, Ref(**POD))]),
        (
            {"type": "Seen", "at": 2, "obj": {"type": "Workload", "ref": POD, "state": "hung"}},
            [Unreadable(2, Ref(**POD))],
        ),
        (
            {"type": "LostSight", "at": 2, "scope": {"group": "", "kind": "Pod"}, "cause": "new", "detail": "why"},
            [LostSight(2, Scope("", "Pod"), "api-unreachable", "why")],
        ),
        ({"type": "Seen", "at": 2, "obj": 5}, [Unreadable(2)]),
        ({"type": "Gone", "at": 2, "ref": POD, "uid": 5}, [Unreadable(2)]),
        ({"type": "Listed", "at": 2}, [Unreadable(2)]),
        (None, [Unreadable(1)]),
    ],
)
def test_a_signal_that_cannot_be_decoded_costs_only_itself(signal, replacements):
    skips = []
    batch = decode(record_with(signal), lambda: skips.append(1))
    assert batch == Batch(cluster="prod", session="s", sequence=3, signals=[Tick(1), *replacements, Tick(3)])
    assert len(skips) == 1


def test_a_new_field_skips_nothing():
    assert decode(record_with({"type": "Tick", "at": 2, "new": 1}), pytest.fail).signals == [Tick(1), Tick(2), Tick(3)]


@pytest.mark.parametrize("damage", [{"cluster": 5}, {"signals": {}}, {"version": 2}])
def test_a_damaged_or_incompatible_batch_is_refused_whole(damage):
    with pytest.raises(ValueError, match=r"not a batch|version 2"):
        decode(msgspec.json.encode(json.loads(record_with({"type": "Progress"})) | damage), pytest.fail)
