"""One thing that a user did, and what the app answered."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self, TypeVar

from tests.support.slack_rules import Json, Refusal
from tests.support.slack_workspace import Channel, Message, Trigger, View, Workspace, is_true
from tests.support.waiting import wait_until

T = TypeVar("T")

_ACK_WITHIN = 3
_RESPONSES, _RESPONSES_WITHIN = 5, 30 * 60


@dataclass(eq=False)
class Interaction:
    """What all deliveries of one payload share: its trigger_id and its response_url."""

    workspace: Workspace
    payload: Json
    trigger: Trigger
    place: Channel | Message | View
    deliver: Callable[["Interaction", int | None], "Exchange"]
    exchanges: list["Exchange"] = field(default_factory=list)
    responses: int = 0

    def respond(self, arguments: Json) -> None:
        """Takes a request to the response_url."""
        if self.workspace.clock() - self.trigger.issued > _RESPONSES_WITHIN:
            raise Refusal("expired_url", 404)
        if self.responses >= _RESPONSES:
            raise Refusal("used_url", 404)
        self.responses += 1
        if answer := self.show(arguments):
            for exchange in self.exchanges:
                exchange.answers.append(answer)

    def show(self, arguments: Json) -> Message | None:
        audience = arguments.get("response_type", "ephemeral")
        if audience not in ("ephemeral", "in_channel"):
            raise Refusal("invalid_response_type")
        channel = self.place
        if isinstance(original := self.place, Message):
            channel = original.channel
            deletes = is_true(arguments.get("delete_original"))
            if deletes or is_true(arguments.get("replace_original", True)):
                if original.deleted:
                    raise Refusal("message_not_found", 404)
                if not deletes:
                    original.edit(arguments)
                    return original
                self.workspace.delete(original)
                if not (arguments.get("text") or arguments.get("blocks")):
                    return None
        return self.workspace.post(channel, arguments, ephemeral=audience == "ephemeral")


class Exchange:
    """One envelope. Waiting fails at once if Slack refused the acknowledgement's payload."""

    def __init__(self, interaction: Interaction) -> None:
        self.payload = interaction.payload
        self.answers: list[Message] = []
        """Its acknowledgement's payload, and what the response_url took since it was sent. A replacement is the
        original message itself."""
        self.errors: dict[str, str] = {}
        """What the app found wrong with a submission, by block_id."""
        self.acknowledged = False
        self.late = False
        """The acknowledgement took over three seconds of the fake's clock, so the user saw an error."""
        self._interaction, self._workspace = interaction, interaction.workspace
        self._sent = self._workspace.clock()
        self._next_view: View | None = None
        self._refusal: Refusal | None = None
        kind = self.payload.get("type")
        self.envelope = {
            "envelope_id": str(uuid.uuid4()),
            "type": "interactive" if kind else "slash_commands",
            "accepts_response_payload": kind != "block_actions",
            "payload": self.payload,
        }
        if interaction.exchanges:
            self.envelope |= {"retry_attempt": len(interaction.exchanges), "retry_reason": "timeout"}
        interaction.exchanges.append(self)

    def wait(self) -> Self:
        self._await(lambda: self.acknowledged, "the acknowledgement")
        return self

    def answer(self) -> Message:
        return self._await(lambda: self.answers, "an answer")[0]

    def view(self) -> View:
        """The modal that its trigger_id opened, or that its acknowledgement pushed or updated."""
        return self._await(lambda: self._next_view or self._interaction.trigger.view, "a modal")

    def repeat(self, connection: int | None = None) -> "Exchange":
        """The same payload under a new envelope_id."""
        return self._interaction.deliver(self._interaction, connection)

    def acknowledge(self, payload: object) -> None:
        if self.acknowledged:
            return
        self.late = self._workspace.clock() - self._sent > _ACK_WITHIN
        try:
            if payload and not (self.envelope["accepts_response_payload"] and isinstance(payload, dict)):
                raise Refusal("payload_not_accepted")
            if self.payload.get("type") == "view_submission":
                self._settle(self._interaction.place, payload or {})
            elif payload:
                self.answers.append(self._interaction.show(payload))
        except Refusal as refusal:
            self._refusal = refusal
            self._workspace.refusals.append(refusal.code)
        self.acknowledged = True

    def _settle(self, view: View, payload: Json) -> None:
        user = self._interaction.trigger.user
        match payload:
            case {"response_action": "update", "view": content}:
                view.edit(content)
                self._next_view = view
            case {"response_action": "push", "view": content}:
                self._next_view = self._workspace.add_view(content, user)
            case {"response_action": "errors", "errors": dict(errors)}:
                inputs = self.payload["view"]["state"]["values"]
                if not all(block_id in inputs and isinstance(text, str) for block_id, text in errors.items()):
                    raise Refusal("invalid_response_action")
                self.answers.append(self._workspace.post(user.dm, {"text": "\n".join(errors.values())}, ephemeral=True))
                self.errors = errors
            case _ if payload in ({}, {"response_action": "clear"}):
                view.closed = True
            case _:
                raise Refusal("invalid_response_action")

    def _await(self, probe: Callable[[], T], what: str) -> T:
        def checked() -> T:
            with self._workspace.lock:
                assert self._refusal is None, f"Slack refused the acknowledgement: {self._refusal}"
                return probe()

        try:
            return wait_until(checked, what)
        except AssertionError as error:
            error.add_note(f"Slack's refusals: {self._workspace.refusals}")
            raise
