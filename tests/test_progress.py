"""The time left that a teacher's pass shows."""

from mobilenets.inference import answering


def test_the_wait_for_the_first_batch_does_not_count_as_the_pace(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(answering.time, "monotonic", lambda: now[0])

    def results():
        for number in range(100):
            now[0] += 1 if number else 20
            yield number

    assert list(answering.with_progress(results(), 100)) == list(range(100))
    assert capsys.readouterr().err.splitlines()[0].split() == ["4%", "4", "of", "100", "pictures", "0:01:36", "left"]
