"""A lock file that named a registry's host would send every install there, past any mirror."""

import json

from tests.support.scaled import ROOT


def test_no_lock_file_names_a_registry():
    assert "://" not in (ROOT / "requirements.lock").read_text()
    packages = json.loads((ROOT / "client/typescript/package-lock.json").read_text())["packages"]
    assert [name for name, package in packages.items() if "resolved" in package] == []
