"""Malformed objects, which a real API server will not store for the built-in kinds."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.cluster.errors import RequestError
from ingest.cluster.stream import Lines, Reader
from ingest.decode.objects import Decoder
from ingest.kinds import EVENT, POD
from ingest.signals import Gone, Seen


def item(name, rest=b'"spec":{}'):
    metadata = json.dumps({"name": name, "namespace": "ns", "uid": f"uid-{name}", "resourceVersion": f"v-{name}"})
    return b'{"metadata":%s,%s}' % (metadata.encode(), rest)


def line(change, obj):
    return b'{"type":"%s","object":%s}' % (change.encode(), obj)


def listed(reader, *items):
    reader.begin_list()
    signals, _ = reader.page(b'{"metadata":{"resourceVersion":"9"},"items":[%s]}' % b",".join(items), 0)
    return story(signals + reader.end_list(0))


def story(signals):
    return [(type(each), (each.obj if isinstance(each, Seen) else each).ref.name) for each in signals]


MALFORMED = {
    "wrong type": b'"status":{"phase":7}',
    "bad quantity": b'"spec":{"overhead":{"cpu":"lots"}}',
    "bad time": b'"status":{"conditions":[{"lastTransitionTime":"noon"}]}',
}


@pytest.mark.parametrize("rest", MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_object_in_a_list_is_neither_seen_nor_gone(rest, caplog):
    counts = Counter()
    reader = Reader(Decoder(POD), counts)
    listed(reader, item("a"), item("bad"), item("deleted"))
    assert listed(reader, item("a"), item("bad", rest), item("c")) == [(Seen, "a"), (Seen, "c"), (Gone, "deleted")]
    assert (counts["objects_unreadable"], reader.version) == (1, "9")
    assert "Pod ns/bad" in caplog.text


@pytest.mark.parametrize("rest", MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_object_in_a_watch_is_passed_and_its_deletion_counts(rest):
    reader = Reader(Decoder(POD), Counter())
    lines = [line("ADDED", item("bad", rest)), line("ADDED", item("a")), b"", line("DELETED", item("bad", rest))]
    signals, error = reader.lines(lines, 0)
    assert (story(signals), error) == ([(Seen, "a"), (Gone, "bad")], None)
    assert (reader.version, reader.missed) == ("v-bad", False)


def test_nesting_deeper_than_python_can_follow_is_passed_over():
    reader = Reader(Decoder(POD), Counter())
    deep = item("deep", b'"extra":' + b"[" * 20_000 + rb'"]\""' + b"]" * 20_000)
    assert listed(reader, deep, item("a")) == [(Seen, "deep"), (Seen, "a")]
    assert story(reader.lines([line("MODIFIED", deep)], 0)[0]) == [(Seen, "deep")]


def test_invalid_utf8_is_replaced():
    reader = Reader(Decoder(POD), Counter())
    odd = item("odd", b'"status":{"message":"a\xffb\\u0000"}')
    assert listed(reader, odd, item("a")) == [(Seen, "odd"), (Seen, "a")]
    [seen], _ = reader.lines([line("MODIFIED", odd)], 0)
    assert seen.obj.message == "a\ufffdb"


def test_nothing_is_taken_for_deleted_while_an_object_has_no_readable_name():
    reader = Reader(Decoder(POD), Counter())
    listed(reader, item("a"), item("b"))
    assert listed(reader, item("a"), b'{"metadata":{"name":5}}') == [(Seen, "a")]
    assert listed(reader, item("a")) == [(Seen, "a"), (Gone, "b")]


def test_an_error_line_ends_the_watch_after_the_lines_before_it():
    reader = Reader(Decoder(POD), Counter())
    status = b'{"metadata":{},"status":"Failure","code":504,"message":"timeout"}'
    signals, error = reader.lines([line("ADDED", item("a")), b"{garbage", line("ERROR", status)], 0)
    assert (story(signals), error.status, reader.missed) == ([(Seen, "a")], 504, True)


def test_an_event_missing_from_a_relist_is_not_gone():
    reader = Reader(Decoder(EVENT), Counter())
    reader.lines([line("ADDED", item("e", b'"involvedObject":{"kind":"Pod","name":"a"}'))], 0)
    assert listed(reader) == []


@pytest.mark.parametrize("body", [b"<html>", b"{}", b'{"kind":"Status","metadata":{}}', b'{"metadata":{"resou'])
def test_an_answer_that_is_no_list_is_not_taken_for_an_empty_one(body):
    with pytest.raises(RequestError, match="not a list"):
        Reader(Decoder(POD), Counter()).page(body, 0)


@given(st.lists(st.text("ab\n").map(str.encode)))
def test_lines_do_not_depend_on_how_the_bytes_arrive(chunks):
    lines = Lines(limit=10_000)
    whole = [each + b"\n" for each in b"".join(chunks).split(b"\n")[:-1]]
    assert [each for chunk in chunks for each in lines.feed(chunk)] == whole
