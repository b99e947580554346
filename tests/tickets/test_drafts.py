from hypothesis import given
from hypothesis import strategies as st

from desk.answers.records import Answer
from desk.tickets import drafts
from desk.tickets.ticket import Ticket
from ingest.database import now
from ingest.passage import Passage


def ticket(**fields):
    return Ticket(1, "Hello", now(), now(), **fields)


def test_a_draft_names_releases_and_public_links_but_no_path():
    linked = Passage("private/2.0.md", (3, 4), "", "", package="acme", version="2.0", url="https://example.com/2")
    unlinked = Passage("private/3.0.md", (9, 9), "", "", package="acme", version="3.0")
    answer = Answer(True, "## Fix\n**Use** [the guide](../guide.md) [1] [2].", cited=(linked, unlinked))
    mail = drafts.compose(ticket(requester="Ana Ruiz <ana@example.com>"), drafts.with_sources(answer), "Acme")
    assert mail == (
        "Hello Ana Ruiz,\n\nFix\nUse the guide [1] [2].\n\n"
        "Sources:\n[1] acme 2.0 release notes: https://example.com/2\n[2] acme 3.0 release notes\n\n"
        f"{drafts.CLOSING}\n\nAcme"
    )
    assert drafts.substance(mail, "Acme") == drafts.with_sources(answer)


def test_code_is_left_exactly_as_written():
    code = "Call `f(**a, **b)` or:\n```python\n# set up\nhandlers[0](event) ** 2 ** 3\n```"
    assert drafts.plain_text(code) == code


def test_a_name_that_is_not_a_name_is_left_out():
    assert drafts.greeting(ticket(requester_name="visit http://example.com")) == "Hello,"


@given(st.text("ab`*[]()#>!~ \n", max_size=80))
def test_making_text_plain_only_removes(markdown):
    assert len(drafts.plain_text(markdown)) <= len(markdown)
