import pytest

from ingest.errors import DeskError
from ingest.reading.config import FolderConfig, load_config

NOTES = "## 1.0.0\n\n### Bug Fixes\n\n- Fix the pump.\n"


@pytest.fixture
def config(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "desk.toml").write_text(text, encoding)
        return load_config(tmp_path)

    return load


def test_a_folder_needs_no_config(tmp_path):
    assert load_config(tmp_path) == FolderConfig(tmp_path.name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_one_package_can_be_named_for_the_whole_folder(read, config, encoding):
    folder = config('package = "pumpkit"\naliases = ["PK"]\nbase_url = "https://example.com/docs/"', encoding)
    document = read(NOTES, "old notes/CHANGELOG.md", folder)
    assert (document.package, document.aliases) == ("pumpkit", ("PK",))
    assert document.passages[0].url == "https://example.com/docs/old%20notes/CHANGELOG.md#bug-fixes"


def test_packages_claim_paths_or_add_to_what_was_derived(read, config):
    folder = config("""
        [packages.pumpkit]
        paths = ["legacy"]
        version = "0.9"
        base_url = "https://example.com/{version}/{stem}.html#L{first}"
        [packages.acme]
        aliases = ["Acme Cloud"]
    """)
    [part] = read("Pumps turn left.", "legacy/a.md", folder).passages
    assert (part.package, part.version, part.url) == ("pumpkit", "0.9", "https://example.com/0.9/legacy/a.html#L1")
    assert read(NOTES, "acme/CHANGELOG.md", folder).aliases == ("Acme Cloud",)
    assert read(NOTES, "other/CHANGELOG.md", folder).package == "other"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("package = ", "Invalid value"),
        ('base-url = "https://example.com"', "'base-url' is not a setting"),
        ('base_url = "javascript:alert(1)"', "must start with https"),
        ('base_url = "https://example.com/{page}"', "cannot fill in {page}"),
        ('aliases = ["PK"]', "needs a package"),
        ('packages = ["acme"]', "a table of its own"),
        ("[packages.acme]\nversion = 1.10", "version must be text"),
        ('[packages.acme]\npaths = "acme"', "paths must be a list"),
    ],
)
def test_a_wrong_config_names_the_file_and_the_cause(config, text, cause):
    with pytest.raises(DeskError, match=r"desk\.toml cannot be used") as raised:
        config(text)
    assert cause in str(raised.value)
