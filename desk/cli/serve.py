"""`desk serve` and `desk token`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from desk.cli import console

if TYPE_CHECKING:
    from desk.web.tokens import Tokens

app = typer.Typer()
token = typer.Typer(help="Create, list and revoke the tokens that open the inbox and the API.", no_args_is_help=True)
app.add_typer(token, name="token")

Name = Annotated[str, typer.Argument(help="The person or program that holds it. Approvals record this name.")]


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on. See docs/api.md before changing it.")] = (
        "127.0.0.1"
    ),
) -> None:
    """Run the inbox and the HTTP API, triage new tickets, read mail, and follow the ingested folders."""
    import logging
    import signal

    from desk.web.server import Server

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    server = Server(console.open_desk(), host, port)
    console.say(f"The desk is at {server.url} (Ctrl+C stops it).")
    if link := server.first_sign_in():
        console.say(f"Sign in: {link}\nThe link holds a staff token, which also opens the API. It is shown only once.")
    else:
        console.say("Sign in with your token. `desk token create NAME` makes a new one.")
    if not server.is_loopback:
        console.notice("Other machines can reach it. Put it behind HTTPS, and name its host in DESK_ALLOWED_HOSTS.")
    for number in (signal.SIGINT, signal.SIGTERM):
        # Uvicorn raises the signal again once it has stopped, which would otherwise cut off the work in hand.
        signal.signal(number, lambda *_: server.stop())
    server.run()


@token.command()
def create(
    name: Name,
    role: Annotated[
        Literal["staff", "submit"], typer.Option(help="A submit token can only submit tickets and read its own.")
    ] = "staff",
    json: console.Json = False,
) -> None:
    """Make a token and print it. It cannot be shown again."""
    secret = _tokens().create(name, role)
    if json:
        console.emit({"name": name.strip(), "role": role, "token": secret})
    else:
        console.say(secret)
        use = "Paste it on the sign-in page, or send" if role == "staff" else "Send"
        console.notice(f"{use} it as `Authorization: Bearer TOKEN`. It cannot be shown again.")


@token.command("list")
def list_tokens(json: console.Json = False) -> None:
    """List the tokens, without their secrets."""
    tokens = _tokens().list()
    width = max((len(each.name) for each in tokens), default=0)
    for each in tokens:
        if json:
            console.emit(each)
        else:
            revoked = f", revoked {each.revoked_at:%Y-%m-%d}" if each.revoked_at else ""
            console.say(f"{each.name:{width}}  {each.role:6}  created {each.created_at:%Y-%m-%d}{revoked}")
    if not tokens:
        console.notice("There are no tokens. `desk token create NAME` makes one.")


@token.command()
def revoke(name: Name, json: console.Json = False) -> None:
    """Stop a token from working, and sign out the browsers that used it."""
    revoked = _tokens().revoke(name)
    if json:
        console.emit(revoked)
    else:
        console.say(f"Revoked the token of {revoked.name}.")


def _tokens() -> Tokens:
    from desk.web.tokens import Tokens

    return Tokens(console.open_desk().database)
