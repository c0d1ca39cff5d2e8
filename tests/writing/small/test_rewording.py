"""Which line each of the model's sentences belongs to."""

from storm.core.records import Note
from storm.writing.small.rewording import _matched


def test_a_slip_by_one_line_is_mended():
    port, slots, backups = (
        Note(text=text, evidence=())
        for text in (
            "The server listens on port 9443.",
            "The ring buffer holds 4096 slots.",
            "Backups are copies of the data folder.",
        )
    )
    said = ["The server uses port 9443.", "The data folder is copied for backups.", "That is all."]
    assert _matched([port, slots, backups], said) == {port: said[0], backups: said[1]}
    vague = [said[0], "Its capacity is fixed.", said[1]]
    assert _matched([port, slots, backups], vague) == dict(
        zip([port, slots, backups], vague, strict=True)
    )
