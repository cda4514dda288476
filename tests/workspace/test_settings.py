from pathlib import Path

import pytest

from pryless import Workspace


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ("timezone", " europe/LONDON", "Europe/London"),
        ("regime", "UK_GDPR", "uk_gdpr"),
        ("mail_to", "a@example.org, b@example.org", ["a@example.org", "b@example.org"]),
        ("mail_to", '["Doe, J <a@example.org>"]', ["Doe, J <a@example.org>"]),
        ("mail_to", "", []),
        ("mail_tls", "False", False),
        ("site_name", "[St. Anne's]", "[St. Anne's]"),
        ("feature_weights", '{"max": 2}', {"max": 2.0}),
        ("database", "SQLite", ""),
    ],
)
def test_a_setting_is_taken_as_people_type_it(pryless, name, typed, meant):
    pryless("init")
    pryless("settings", f"{name}={typed}")
    assert getattr(Workspace().settings, name) == meant


def test_a_bad_setting_is_named_and_changes_no_other(pryless):
    pryless("init")
    for typed, said in [
        ("retention=30", "Did you mean retention_days?"),
        ("by=1", "no setting 'by'"),
        ("retention_days=6y", "retention_days can't be '6y'"),
        ("regime=gdpr", "hipaa or uk_gdpr"),
        ("threshold=inf", "can't be more than"),
        (f"idle_minutes={10**12}", "can't be more than"),
        ("features={user}", "as JSON"),
        ('features={"user": ["max", "max"]}', "two or more different"),
        ('features={"user": ["max", "min", "top"]}', "two or more different"),
        ('features={"users": ["min", "max"]}', "no kind of profile 'users'"),
        ('profile_weights={"nurse": 2}', "no kind of profile 'nurse'"),
        ("base_url=example.org", "whole address"),
    ]:
        assert said in pryless("settings", "site_name=Changed", typed, status=2).stderr
    assert Workspace().settings.site_name == ""


@pytest.mark.parametrize(
    "command",
    ["init --timezone Mars/Olympus", "init --database mysql://x/y", "import absent.csv", "account add a/b --role feed"],
)
def test_a_refused_first_command_leaves_no_workspace(pryless, command):
    pryless(*command.split(), status=2)
    assert not list(Path().iterdir())
