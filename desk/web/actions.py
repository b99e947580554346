"""What staff can do to a ticket. Each is a form in the inbox and a JSON body in the API."""

from abc import abstractmethod
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from desk.desk import Desk
from desk.tickets.ticket import MAX_ID, Severity, Ticket
from desk.web.context import Name

MAX_TOGETHER = 200

Text = Annotated[str, AfterValidator(lambda text: text.replace("\r\n", "\n").strip())]
Version = Annotated[
    int | None, Field(description="The `draft_version` that you read. A draft that has changed since is refused.")
]
Ids = Annotated[list[Annotated[int, Field(ge=1, le=MAX_ID)]], Field(max_length=MAX_TOGETHER)]
Also = Annotated[Ids, Field(description="Duplicates that get the same reply, each in a message of its own.")]


class Action(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @abstractmethod
    def apply(self, desk: Desk, ticket_id: int, by: str) -> Ticket: ...


class Edit(Action):
    """Replace the draft, which voids any approval of it."""

    text: Text
    version: Version = None

    def apply(self, desk: Desk, ticket_id: int, by: str) -> Ticket:
        return desk.staff.edit(ticket_id, self.text, version=self.version, by=by)


class Approve(Action):
    """Approve the draft under the token's name, and deliver it once."""

    text: Text | None = Field(None, description="Replaces the draft first.")
    version: Version = None
    also: Also = []

    def apply(self, desk: Desk, ticket_id: int, by: str) -> Ticket:
        version = self.version
        if self.text not in (None, desk.tickets.get(ticket_id).answer):
            version = desk.staff.edit(ticket_id, self.text or "", version=version, by=by).draft_version
        return desk.staff.approve(ticket_id, version=version, text=self.text, also=self.also, by=by)


class Reject(Action):
    """Throw the draft away, and leave the ticket to a person."""

    why: Text = ""
    version: Version = None

    def apply(self, desk: Desk, ticket_id: int, by: str) -> Ticket:
        return desk.staff.reject(ticket_id, self.why, version=self.version, by=by)


class Reply(Action):
    """Send your own words to the requester."""

    text: Text
    also: Also = []

    def apply(self, desk: Desk, ticket_id: int, by: str) -> Ticket:
        return desk.staff.reply(ticket_id, self.text, also=self.also, by=by)


class Note(Action):
    """Add a note that only staff see."""

    text: Text

    def apply(self, desk: Desk, ticket_id: int, by: str) -> Ticket:
        return desk.staff.note(ticket_id, self.text, by=by)


class Assign(Action):
    """Give the ticket to a person, which keeps the agent out."""

    to: Name | None = Field(None, description="Leave out to unassign.")

    def apply(self, desk: Desk, ticket_id: int, by: str) -> Ticket:
        return desk.staff.assign(ticket_id, self.to, by=by)


class Readdress(Action):
    """Set the mail address that replies go to."""

    to: Name

    def apply(self, desk: Desk, ticket_id: int, by: str) -> Ticket:
        return desk.staff.readdress(ticket_id, self.to.strip(), by=by)


class Relabel(Action):
    """Correct the labels. The desk learns from those that changed."""

    category: Name | None = None
    severity: Severity | None = None
    needs_human: bool | None = None

    def apply(self, desk: Desk, ticket_id: int, by: str) -> Ticket:
        ticket = desk.tickets.get(ticket_id)
        labels = {name: value for name, value in self if value not in (None, getattr(ticket, name))}
        if not labels:
            return ticket
        desk.judge.relabel(ticket, **labels)
        return desk.staff.relabel(ticket_id, **labels, by=by)


class Promote(Action):
    """Make this text knowledge that other people's tickets are answered from."""

    text: Text
    title: Text | None = Field(None, description="The question that the text answers. The subject by default.")

    def apply(self, desk: Desk, ticket_id: int, by: str) -> Ticket:
        return desk.staff.promote(ticket_id, self.text, title=self.title, by=by)


class Wait(Action):
    """Take the ticket out of the queue until the requester writes again."""

    def apply(self, desk: Desk, ticket_id: int, by: str) -> Ticket:
        return desk.staff.wait(ticket_id, by=by)


class Resolve(Action):
    """Resolve the ticket."""

    def apply(self, desk: Desk, ticket_id: int, by: str) -> Ticket:
        return desk.staff.resolve([ticket_id], by=by)[0]


class Reopen(Action):
    """Put the ticket back in the queue."""

    def apply(self, desk: Desk, ticket_id: int, by: str) -> Ticket:
        return desk.staff.reopen(ticket_id, by=by)


ACTIONS = {action.__name__.lower(): action for action in Action.__subclasses__()}
