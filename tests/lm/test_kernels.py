import os
import subprocess
import sys
from pathlib import Path

import pytest

import storm
from storm.core.errors import UsageError
from storm.lm import kernels

pytest.importorskip("xllamacpp")
np = pytest.importorskip("numpy")

ROOT = Path(storm.__file__).parents[1]
possible = pytest.mark.skipif(
    sys.platform != "linux" or "avx2" not in kernels.CPU_INFO.read_text().split(),
    reason="the tuned build needs Linux and AVX2",
)


def products(library, folder):
    done = subprocess.run(
        [sys.executable, "-m", "tests.lm.products", folder / "products.npz", library or ""],
        env=os.environ | {"PYTHONPATH": str(ROOT), "GOMP_SPINCOUNT": "0"},
    )
    assert done.returncode == 0
    with np.load(folder / "products.npz") as found:
        return dict(found)


@possible
@pytest.mark.parametrize("hidden", ["nothing", "avx512_vnni"])
def test_the_kernels_are_compiled_once_and_give_llama_cpps_own_products(
    tmp_path, progress, monkeypatch, hidden
):
    Path("cpuinfo").write_text(kernels.CPU_INFO.read_text().replace(hidden, ""))
    monkeypatch.setattr(kernels, "CPU_INFO", Path("cpuinfo"))
    library = kernels.prepare(progress)
    assert kernels.prepare(progress) == library and kernels.build().tuned
    assert (len(progress.notes), progress.warnings) == (1, [])
    stock, tuned = products(None, tmp_path), products(library, tmp_path)
    for case, wanted in stock.items():
        scale = np.abs(wanted).max(axis=1, keepdims=True)
        assert scale.all() and (np.abs(tuned[case] - wanted) <= 1e-4 * scale).all(), case
    # Another order of additions rounds differently, which shows that they ran.
    assert not any(np.array_equal(stock[c], tuned[c]) for c in ("Q4_K 47", "Q6_K 47"))

    library.write_bytes(library.read_bytes()[:2000])
    assert kernels.prepare(progress) is None
    assert f"{library}, doesn't load. Delete it" in progress.warnings[0]


@possible
@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("CC", "no-such-compiler", "'no-such-compiler' wasn't found. Install gcc"),
        ("CC", "cc --no-such-option", "no-such-option"),
        ("STORM_CACHE_DIR", "file/cache", "STORM_CACHE_DIR"),
    ],
)
def test_a_failed_build_warns_and_leaves_the_stock_engine(
    monkeypatch, progress, variable, value, message
):
    Path("file").touch()
    monkeypatch.setenv(variable, value)
    assert kernels.prepare(progress) is None
    assert message in progress.warnings[0] and message in kernels.build().detail


@possible
def test_another_release_of_xllamacpp_is_never_given_the_kernels(monkeypatch, progress):
    assert f'"xllamacpp=={kernels.XLLAMACPP}"' in (ROOT / "pyproject.toml").read_text()
    monkeypatch.setattr(kernels, "XLLAMACPP", "2020.1")
    assert kernels.prepare(progress) is None
    assert "needs xllamacpp 2020.1" in progress.warnings[0]


def test_the_stock_engine_needs_no_warning_where_it_is_wanted_or_the_only_one(
    monkeypatch, progress
):
    monkeypatch.setattr(kernels, "CPU_INFO", Path("cpuinfo"))
    Path("cpuinfo").write_text("Features : fp asimd")
    assert kernels.prepare(progress) is None and "AVX2" in kernels.build().detail
    monkeypatch.setenv("STORM_ENGINE", "Stock")
    assert kernels.prepare(progress) is None and "STORM_ENGINE" in kernels.build().detail
    assert (progress.notes, progress.warnings) == ([], [])
    monkeypatch.setenv("STORM_ENGINE", "fast")
    with pytest.raises(UsageError, match="tuned or stock"):
        kernels.prepare(progress)
