import pytest

from desk import UsageError
from desk.settings import Settings


def test_arguments_beat_variables_which_beat_the_file(home, monkeypatch):
    home.mkdir()
    (home / "desk.toml").write_text('signature = "file"\nstaff_name = "file"\nmail_from = "file"\n', "utf-8-sig")
    monkeypatch.setenv("DESK_SIGNATURE", "variable")
    monkeypatch.setenv("DESK_STAFF_NAME", "variable")
    monkeypatch.setenv("DESK_OVERDUE_HOURS", "1.5")
    settings = Settings.load(signature="argument", staff_name=None)
    assert (settings.signature, settings.staff_name, settings.mail_from) == ("argument", "variable", "file")
    assert settings.overdue_hours == 1.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('search_mode = "later"', "before-invoke or on-demand"),
        ('chatmodel = "none"', "`chatmodel` in .* is not a setting"),
        ('[categories]\nbilling = "robot"', '"agent", "file" or "human"'),
        ("signature = ", "Cannot read"),
    ],
)
def test_a_bad_setting_names_its_place_and_the_fix(home, text, message):
    home.mkdir()
    (home / "desk.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        Settings.load()


def test_secrets_stay_out_of_its_representation():
    assert "hunter2" not in repr(Settings.load(smtp_url="smtp://me:hunter2@localhost", webhook_secret="hunter2"))
