import pytest

from irtspec.engine.build import build
from irtspec.engine.cache import workspace
from irtspec.engine.doctor import doctor
from irtspec.engine.install import is_intact
from irtspec.engine.make import shared_files
from irtspec.engine.toolchain import toolchain
from tests.engine.fake_stan import new_machine, real_toolchain, users_cmdstan, write_script


@pytest.fixture
def cache(tmp_path, monkeypatch):
    return new_machine(tmp_path, monkeypatch, real_toolchain().make)


def consult():
    said = []
    return doctor(said.append), "\n".join(said)


def test_the_real_toolchain_passes(tmp_path, monkeypatch):
    tools = real_toolchain()
    monkeypatch.setattr("irtspec.engine.doctor.toolchain", lambda say: tools)
    monkeypatch.setattr("irtspec.engine.doctor._repair", lambda *_: pytest.fail("needs repair"))
    monkeypatch.setenv("IRTSPEC_CACHE", str(tmp_path))
    works, report = consult()
    assert works
    for fact in (tools.version, str(tools.cmdstan), "clang version", str(tmp_path), "right answer"):
        assert fact in report


def test_damaged_files_are_reinstalled(cache):
    toolchain(print).stanc.write_text("#!/bin/sh\nexit 1")
    assert not is_intact()
    works, report = consult()
    assert works
    assert "Installing" in report
    assert is_intact()


def test_a_damaged_header_is_remade_without_a_download(cache):
    build("a", print)
    shared_files(toolchain(print))[0].write_text("noise")
    works, report = consult()
    assert works
    assert "trial failed" in report
    assert "Installing" not in report


def test_only_broken_programs_and_abandoned_work_are_removed(cache):
    sound, broken = build("a", print).path, build("b", print).path
    broken.write_bytes(b"\x7fELF\0")
    write_script(cache / "work/abandoned/program.o", "half")
    with workspace("busy", print, "testing") as busy:
        works, report = consult()
        assert list(cache.glob("work/*")) == [busy]
    assert works
    assert str(broken) in report
    assert list(cache.glob("programs/*")) == [sound]


def test_the_users_broken_cmdstan_is_reported_and_left_alone(cache, tmp_path, monkeypatch):
    theirs = users_cmdstan(tmp_path / "theirs")
    (theirs / "hook").write_text("exit 1")
    monkeypatch.setenv("CMDSTAN", str(theirs))
    works, report = consult()
    assert not works
    assert "IRTSPEC_TOOLCHAIN=managed" in report
    assert (theirs / "hook").exists()


def test_a_wrong_answer_fails_the_trial(cache, tmp_path, monkeypatch):
    stanc = users_cmdstan(tmp_path / "theirs") / "bin/stanc"
    stanc.write_text(stanc.read_text().replace("0,3", "0,nan"))
    monkeypatch.setenv("CMDSTAN", str(tmp_path / "theirs"))
    works, report = consult()
    assert not works
    assert "found the mode nan" in report


def test_says_why_the_users_cmdstan_is_not_used(cache, tmp_path, monkeypatch):
    toolchain(print)
    monkeypatch.setenv("CMDSTAN", str(users_cmdstan(tmp_path / "theirs", "2.30.1")))
    works, report = consult()
    assert works
    assert "it is version 2.30.1" in report


def test_an_unwritable_cache_is_reported(cache):
    cache.touch()
    works, report = consult()
    assert not works
    assert "Set IRTSPEC_CACHE" in report
