"""Compiled code is kept on disk, and a cache in any state gives the same results."""

import numpy as np
import pytest

from xdsl_verify.executor.codegen.numba import code_cache


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDSL_VERIFY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(
        code_cache, "_IN_USE", type("Forgetful", (dict,), {"get": lambda *_: None})()
    )
    return tmp_path / "cache"


def run(table, source="def f(k): return TABLE[k]"):
    """The result, and whether it had to be compiled."""
    namespace = {"TABLE": np.array(table)}
    exec(source, namespace)
    function = code_cache.compiled(namespace["f"], source)
    return function(1), bool(function.stats.cache_misses)


def test_the_key_is_the_source_with_its_constants(folder):
    assert [run([1, 2]), run([1, 2]), run([1, 3])] == [(2, True), (2, False), (3, True)]
    assert run([1, 2], "def f(k): return -TABLE[k]") == (-2, True)


@pytest.mark.parametrize("damage", [lambda b: b[:100], lambda b: b[:-200] + b"?" + b[-199:]])
def test_a_damaged_entry_is_compiled_anew(folder, damage):
    run([1, 2])
    [entry] = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [run([1, 2]), run([1, 2])] == [(2, True), (2, False)]


def test_a_cache_that_cannot_be_written_costs_only_time(folder):
    folder.write_text("a file, where the folder should be")
    assert [run([1, 2]), run([1, 2])] == [(2, True), (2, True)]


def test_the_oldest_entry_goes_when_the_cache_is_full(folder, monkeypatch):
    run([1, 2])
    [oldest] = folder.iterdir()
    monkeypatch.setattr(code_cache, "MOST_BYTES", oldest.stat().st_size * 3 // 2)
    run([1, 3])
    assert [entry == oldest for entry in folder.iterdir()] == [False]


def test_the_key_tells_two_nans_apart(folder):
    for bits in (0x7FC00001, 0xFFC00002):
        namespace = {"NAN": np.uint32(bits).view(np.float32)}
        exec(source := "def f(out): out[0] = NAN", namespace)
        code_cache.compiled(namespace["f"], source)(out := np.zeros(1, np.float32))
        assert out.view(np.uint32)[0] == bits


def test_a_folder_that_others_may_write_is_not_used(folder):
    run([1, 2])
    folder.chmod(0o777)
    with pytest.warns(UserWarning, match="other users may write"):
        assert [run([1, 2]), run([1, 3])] == [(2, True), (3, True)]
    assert len(list(folder.iterdir())) == 1
    folder.chmod(0o755)
    assert run([1, 2]) == (2, False)


def test_an_entry_that_others_may_write_is_compiled_anew(folder):
    run([1, 2])
    [entry] = folder.iterdir()
    entry.chmod(0o660)
    assert [run([1, 2]), run([1, 2])] == [(2, True), (2, False)]
