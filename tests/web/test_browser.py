"""The inbox in real Chromium, against the real server."""

import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from desk import Desk
from desk.tickets.ticket import NewMessage, NewTicket
from tests.agent.conftest import model, open_desk  # noqa: F401 (fixtures)
from tests.tickets.intake.mails import mail
from tests.web.conftest import UPGRADE

pytestmark = pytest.mark.browser
pytest_plugins = ["tests.dovecot"]
expect.set_options(timeout=60_000)

SCRIPT = (
    '"></textarea></title></pre><script>window.ran=1</script><img src=/loaded onerror="window.ran=1">'
    " [link](javascript:window.ran=1) ![pixel](/loaded)"
)


@pytest.fixture
def inbox(serving):
    """Opens a desk's first sign-in link. Any script error or breach of the content policy fails the test."""

    @contextmanager
    def open_inbox(desk, **options):
        with serving(desk) as server, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(base_url=server.url, **options)
            faults = []
            page.on("pageerror", faults.append)
            page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
            page.set_default_timeout(60_000)
            page.goto(server.first_sign_in())
            page.wait_for_url(f"{server.url}/")
            yield page
            assert faults == []

    return open_inbox


@pytest.mark.dovecot
def test_a_mailed_ticket_appears_and_its_edited_draft_goes_back_in_the_same_thread(smtp, dovecot, stocked, inbox):
    with Desk(imap_url=dovecot.url, imap_poll_seconds=0.2, staff_name="alex") as desk, inbox(desk) as page:
        expect(page.get_by_text("Nothing here")).to_be_visible()
        dovecot.deliver(mail(UPGRADE, subject="Migrate() throws", id="<first@example.com>"))
        page.get_by_role("link", name="Migrate() throws").click()

        draft = page.get_by_label("Draft reply")
        expect(draft).to_have_value(re.compile("PendingModelChangesWarning"))
        text = draft.input_value() + "\n\nP.S. Add the migration before you deploy."
        draft.fill(text)
        assert smtp.mails == []
        page.get_by_role("button", name="Approve and send").click()

        expect(page.locator(".message.reply")).to_contain_text("P.S. Add the migration")
        (reply,) = smtp.mails
        assert (smtp.texts, smtp.recipients) == ([text], [["ana@example.com"]])
        assert (reply["In-Reply-To"], reply["Subject"]) == ("<first@example.com>", "Re: Migrate() throws")
        assert [delivery.approved_by for delivery in desk.outbox.deliveries(1)] == ["alex"]

        dovecot.deliver(mail("It still throws.", id="<second@example.com>", answers=reply["Message-ID"]))
        expect(page.locator(".message.requester").last).to_contain_text("It still throws.")


def test_script_in_a_ticket_a_document_or_a_model_reply_does_not_run(model, open_desk, inbox, tmp_path):  # noqa: F811
    desk = open_desk()
    with (tmp_path / "fetchwell" / "CHANGELOG.md").open("a") as notes:
        notes.write(f"\n## 4.0.0\n\n### Removed\n\n- The `frobnicate` option was removed. `{SCRIPT}` {SCRIPT}\n")
    desk.ingest(tmp_path / "fetchwell")
    model.says(f"The `frobnicate` option was removed. {SCRIPT} [1]")
    question = "Upgrading fetchwell from 3 to 4: was the frobnicate option removed?"
    ticket = desk.triage.submit(NewTicket(f"{question}\n{SCRIPT}", SCRIPT, SCRIPT, SCRIPT, SCRIPT))
    desk.staff.edit(ticket.id, SCRIPT, by=SCRIPT)
    desk.staff.assign(ticket.id, SCRIPT, by="ana")
    desk.staff.note(ticket.id, SCRIPT, by="ana")
    assert any(SCRIPT in call["reply"] for step in desk.triage.trace(ticket.id) for call in step.model_calls)

    # With the content policy off, so that it is the escaping that is tested.
    with inbox(desk, bypass_csp=True) as page:

        def assert_shown_as_text():
            expect(page.locator("body")).to_contain_text("<script>window.ran=1</script>")
            assert page.evaluate("window.ran") is None
            assert page.locator("body script, [onerror], [src='/loaded'], [href^='javascript']").count() == 0

        for path in ("/", f"/tickets/{ticket.id}", "/documents/1", "/upgrade?package=fetchwell&from=3&to=4"):
            page.goto(path)
            assert_shown_as_text()

        page.goto("/ask")
        page.evaluate(
            """() => new MutationObserver(() => {
                const box = document.querySelector(".provisional");
                if (box) window.provisional = box.innerText;
            }).observe(document.body, { subtree: true, childList: true })"""
        )
        page.get_by_label("Question").fill(question)
        page.keyboard.press("Enter")
        page.locator(".answer a.cite").first.click()
        expect(page.locator("dialog .cited")).to_contain_text("frobnicate")
        assert_shown_as_text()
        streamed = page.evaluate("window.provisional")
        assert "Provisional" in streamed and SCRIPT in streamed
        expect(page.locator(".provisional")).to_have_count(0)


def test_typed_text_survives_other_actions_live_changes_and_refusals(stocked, drafted, inbox):
    with inbox(stocked) as page:
        page.goto(f"/tickets/{drafted.id}")
        draft = page.get_by_label("Draft reply")
        draft.fill("My own words.")
        page.get_by_label("Severity").select_option("low")
        page.get_by_role("button", name="Relabel").click()
        expect(page.locator(".event")).to_contain_text("relabelled")

        stocked.tickets.add_message(drafted.id, NewMessage("One more thing."))
        expect(page.get_by_role("status")).to_contain_text("has changed since you opened it")
        page.get_by_role("button", name="Approve and send").click()
        expect(page.get_by_role("status")).to_contain_text("Read it again")
        expect(draft).to_have_value("My own words.")
        assert stocked.outbox.deliveries(drafted.id) == []


def test_the_inbox_works_by_keyboard_and_fits_a_phone(stocked, drafted, inbox):
    other = stocked.submit("Where is my invoice? " + "x" * 300, requester="y" * 200 + "@example.com")
    first, second = (ticket.id for ticket in stocked.tickets.queue())
    with inbox(stocked) as page:
        for key in "jjx":
            page.keyboard.press(key)
        page.get_by_role("button", name="Resolve selected").press("Enter")
        expect(page.locator(".tickets a")).to_have_count(1)
        assert stocked.tickets.get(second).status == "resolved"

        page.keyboard.press("j")
        page.keyboard.press("Enter")
        page.wait_for_url(f"**/tickets/{first}")
        page.keyboard.type("nRang them.")
        page.keyboard.press("Control+Enter")
        expect(page.locator(".message.note .text")).to_have_text("Rang them.")
        page.keyboard.press("Escape")
        page.keyboard.type("gs")
        page.wait_for_url("**/stats")

        page.set_viewport_size({"width": 360, "height": 740})
        tickets = [f"/tickets/{each.id}" for each in (drafted, other)]
        for path in ("/?view=all", *tickets, f"/ask?q={UPGRADE}", "/upgrade", "/sources", "/stats", "/docs"):
            page.goto(path)
            assert page.evaluate("document.documentElement.scrollWidth") == 360, path
