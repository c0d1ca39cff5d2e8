from benchmarks.compare import longest_chain, table


def test_calls_that_overlap_are_one_link_of_the_chain():
    assert longest_chain([(1.5, 2.5), (0, 1), (0.2, 1.2), (1.3, 2.3), (2.4, 3.4)]) == 3


def test_the_ratio_is_ours_over_the_peers_and_needs_both():
    ours, theirs = {"Tokens": 20_000, "Failed calls": 0}, {"Tokens": 80_000, "Failed calls": 0}
    assert table({"storm": ours, "peer": theirs}).splitlines()[2:] == [
        "| Tokens | 20,000 | 80,000 | 0.25 |",
        "| Failed calls | 0 | 0 |  |",
    ]
    assert "Ratio" not in table({"peer": theirs})
