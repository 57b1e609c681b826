"""What Slack tells an app of a user's command, click or submission. Each asserts that a user could have done it."""

import html

from tests.support.slack_rules import Json, controls, label_of
from tests.support.slack_schema import options_of
from tests.support.slack_workspace import MANIFEST, Channel, Message, User, View, Workspace, identified


def command(text: str, user: User, channel: Channel) -> Json:
    (registered,) = MANIFEST["features"]["slash_commands"]
    return {
        "token": "verification",
        "api_app_id": Workspace.app_id,
        "team_id": Workspace.team_id,
        "team_domain": "fake",
        "is_enterprise_install": "false",
        "channel_id": channel.id,
        "channel_name": _name(channel),
        "user_id": user.id,
        "user_name": user.name,
        "command": registered["command"],
        "text": text,
    }


def click(target: Message | View, label: str, option: str | None, user: User, ts: str) -> Json:
    payload = _interaction("block_actions", user) | {"actions": [_action(target, label, option) | {"action_ts": ts}]}
    if isinstance(target, View):
        assert not target.closed, "the modal is closed"
        return payload | {"container": {"type": "view", "view_id": target.id}, "view": target.as_json()}
    assert not target.deleted, "the message is deleted"
    channel = target.channel
    container = {"type": "message", "message_ts": target.ts, "channel_id": channel.id, "is_ephemeral": target.ephemeral}
    if target.parent:
        container["thread_ts"] = target.parent.ts
    payload |= {"container": container, "channel": {"id": channel.id, "name": _name(channel)}, "state": {"values": {}}}
    # Slack keeps no ephemeral message, so it cannot quote one.
    return payload if target.ephemeral else payload | {"message": target.as_json()}


def submission(view: View, text: str, user: User) -> Json:
    assert not view.closed, "the modal is closed"
    assert "submit" in view.content, "the modal has no submit button"
    inputs = [block for block in identified(view.blocks) if block["type"] == "input"]
    assert len(inputs) == 1 or not (inputs or text), f"the modal has {len(inputs)} inputs"
    values = {block["block_id"]: {block["element"]["action_id"]: _entry(block, text)} for block in inputs}
    filled = view.as_json() | {"state": {"values": values}}
    return _interaction("view_submission", user) | {"view": filled, "response_urls": []}


def _interaction(kind: str, user: User) -> Json:
    assert MANIFEST["settings"]["interactivity"]["is_enabled"], "the manifest has interactivity off"
    return {
        "type": kind,
        "token": "verification",
        "api_app_id": Workspace.app_id,
        "team": {"id": Workspace.team_id, "domain": "fake"},
        "enterprise": None,
        "is_enterprise_install": False,
        "user": {"id": user.id, "username": user.name, "name": user.name, "team_id": Workspace.team_id},
    }


def _action(target: Message | View, label: str, option: str | None) -> Json:
    found = [
        (block["block_id"], control)
        for block in identified(target.blocks)
        if block["type"] != "input" or block.get("dispatch_action")
        for control in controls([block])
        if label in (map(_option_text, control["options"]) if control["type"] == "overflow" else [label_of(control)])
    ]
    assert found, f"no {label!r} among {target.buttons()}"
    block_id, control = found[0]
    action = {"type": control["type"], "block_id": block_id, "action_id": control["action_id"]}
    action |= {
        name: control[name] for name in ("text", "value", "style", "placeholder", "initial_option") if name in control
    }
    assert (option is not None) == (control["type"] == "static_select"), "a select, and only a select, takes an option"
    return action if control["type"] == "button" else action | {"selected_option": _chosen(control, option or label)}


def _option_text(option: Json) -> str:
    return html.unescape(option["text"]["text"])


def _chosen(menu: Json, wanted: str) -> Json:
    options = options_of(menu)
    found = [one for one in options if wanted == _option_text(one)]
    found = found or [one for one in options if wanted in _option_text(one)]
    assert found, f"no {wanted!r} among {list(map(_option_text, options))}"
    return {"text": found[0]["text"], "value": found[0]["value"]}


def _entry(block: Json, text: str) -> Json:
    element = block["element"]
    assert text or block.get("optional"), "Slack does not submit a required input that is empty"
    if element["type"] == "static_select":
        return {"type": "static_select", "selected_option": _chosen(element, text) if text else None}
    fits = element.get("min_length", 0) <= len(text) <= element.get("max_length", 3_000)
    assert fits or not text, "Slack does not submit a text of that length"
    return {"type": "plain_text_input", "value": text or None}


def _name(channel: Channel) -> str:
    return "privategroup" if channel.private else channel.name
