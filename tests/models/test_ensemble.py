import pytest

from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.candidates import Candidate
from dialdoc_agents.models.ensemble import Ballot, Mixture, best_mixture, try_mixtures

DOCUMENT = Document.from_units("d", [f"unit{number} " for number in range(8)] + ["The UNIT0!"])


def ranking(*units, scores=None):
    scores = scores or [-place for place in range(len(units))]
    return [Candidate(DOCUMENT.run(unit, unit), score) for unit, score in zip(units, scores, strict=True)]


def winner(rankings, rule, *weights):
    return Ballot(rankings).ranking(Mixture(rule, weights), 1)[0].span.units[0]


def test_the_papers_worked_example():
    ballot = Ballot([ranking(0, 1, 7), ranking(2, 3, 4, 7)])
    totals = dict(zip((span.text for span in ballot.spans), ballot.totals(Mixture("ranks", (0.2, 0.8))), strict=True))
    assert totals["unit7 "] == pytest.approx(0.21)
    assert totals["unit0 "] == pytest.approx(0.1)


def test_spans_that_match_exactly_are_one_candidate():
    assert winner([ranking(1, 0), ranking(2, 8)], "ranks", 0.5, 0.5) == 0


def test_a_tie_goes_to_the_earlier_member():
    assert winner([ranking(3, 2), ranking(2, 3)], "ranks", 0.5, 0.5) == 3


def test_score_mixing_listens_to_confidence():
    assert winner([ranking(0, 1, scores=[-0.6, -0.8]), ranking(1, 0, scores=[-0.01, -5])], "scores", 0.7, 0.3) == 1


@pytest.mark.parametrize(("members", "size"), [(2, 11), (3, 66)])
def test_fitting_tries_every_tenth_and_finds_the_good_member(members, size):
    rankings = [[ranking(1, 2)]] * (members - 1) + [[ranking(0, 3)]]
    table = try_mixtures(rankings, ["unit0"], ["ranks"])
    assert len(table) == size
    assert best_mixture(table, "em").weights[-1] > 0.5
    assert table[Mixture("ranks", (1.0,) + (0.0,) * (members - 1))] == {"em": 0, "f1": 0}
