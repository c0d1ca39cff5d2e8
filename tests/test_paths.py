from storm.core.paths import cache_dir, data_dir


def test_a_tilde_that_no_shell_expanded_means_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("STORM_CACHE_DIR", "~/cache")
    monkeypatch.setenv("STORM_DATA_DIR", "~/data")
    assert (cache_dir(), data_dir()) == (tmp_path / "cache", tmp_path / "data")
