"""Keeps the fuzz targets working. The fuzzing itself needs atheris, and runs only with `make fuzz`."""

from random import Random

import pytest

from tests.fuzz import oracle, targets


@pytest.mark.parametrize("name", targets.TARGETS)
def test_seeds_give_incidents_and_their_mutations_pass_the_oracle(name, tmp_path):
    target, random = targets.TARGETS[name], Random(0)
    seeds = target.seeds()[:8]
    changed = [target.mutate(each, random, lambda data: data[:-1]) for each in seeds * 3]
    assert any([oracle.check(each, tmp_path / "input") for each in seeds])  # noqa: C419
    assert set(changed) - set(seeds)
    for each in changed:
        oracle.check(each, tmp_path / "input")


def test_a_repeated_piece_makes_the_input_grow():
    grown = targets.repeater(Random(0))
    assert len(grown(8)) > len(grown(2))


def test_the_oracle_notices_a_control_character(tmp_path, monkeypatch):
    monkeypatch.setattr("notify.terminal.render.one_line", lambda text: text + "\x9b")
    with pytest.raises(oracle.FindingError, match="control character"):
        oracle.check(b"web 0/1 ImagePullBackOff 0 5m\n", tmp_path / "input")
