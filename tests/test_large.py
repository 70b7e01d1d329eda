import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tickwork import large
from tickwork.allowance import TooHeavy
from tickwork.jsontext import (
    DecodedText,
    Large,
    Numeral,
    dumps,
    holds_large,
    loads,
    member,
    to_stored,
    whole_chars,
)


class Parts:
    def __init__(self):
        self.pieces, self.counts = {}, {}

    def reserve(self, checksum, inner):
        return checksum[:8], checksum[:8] in self.counts

    def write(self, digest, position, piece, last):
        self.pieces[digest, position] = piece
        if last:
            self.counts[digest] = position + 1

    def read(self, digest, position):
        return self.pieces[digest, position], position + 1 == self.counts[digest]


LEAVES = (
    st.none()
    | st.integers()
    | st.text(max_size=60)
    | st.sampled_from([Numeral("1.10"), "NaN", "\x01a:1\x02"])
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=30) | st.dictionaries(st.text(max_size=3), inner, max_size=20),
)


@given(VALUES)
@settings(max_examples=150)
def test_a_split_value_comes_back_whole_wherever_its_pieces_are_cut(value):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(large, "APART", 40)
        patch.setattr(large, "PIECE_CHARS", 7)
        parts, text = Parts(), to_stored(value)
        stored = large.split_text(text, parts)
        assert len(stored) < 40 and whole_chars(stored) == len(text)
        assert large.whole_text(stored, parts) == text
        assert to_stored(loads(stored)) == stored
        assert large.split(value, parts) == loads(stored)


def test_a_part_is_stored_once_wherever_it_stands():
    parts, image = Parts(), {"$content-type": "image/png", "$content": "A" * 100_000}
    for value in (image, {"body": image}, [[[[[[image]]]]]], [*range(100), image, image]):
        assert large.whole(large.split(value, parts), parts) == value
    assert len(parts.pieces) == 1


def test_a_stream_is_the_same_part_as_the_value():
    parts = Parts()
    streamed = large.put_stream(lambda: ['"', *["ab" * 300_000] * 3, '"'], parts)
    assert large.split("ab" * 900_000, parts) == streamed
    assert len(parts.pieces) == 2


def test_a_large_text_keeps_its_charset():
    parts = Parts()
    assert (
        large.whole(large.split([DecodedText("é" * 50_000, "latin-1")], parts), parts)[0].charset == "latin-1"
    )


def test_no_text_can_pose_as_a_part():
    posing = str(Large("abc", 5))
    assert loads(to_stored([posing, Large("d", 6)])) == [posing, Large("d", 6)]
    assert not holds_large(loads(to_stored({posing: posing})))


@pytest.mark.parametrize("look", [dumps, lambda part: member(part, "body")])
def test_a_part_is_never_taken_for_its_content(look):
    with pytest.raises(TooHeavy):
        look(Large("abc", 5))
