# Paste this into "Create New App", "From a manifest" at https://api.slack.com/apps. See docs/slack.md.
display_information:
  name: firstfault
  description: One message per Kubernetes fault, with its cause and a command
features:
  app_home:
    home_tab_enabled: false
    # Direct messages appear in this tab, and Slack refuses them while it is off.
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: firstfault
    always_online: false
  slash_commands:
    - command: /firstfault
      description: Look up and act on Kubernetes faults
      usage_hint: history | show ID | why NAME | handover | report | silence | help
      should_escape: false
oauth_config:
  scopes:
    bot:
      # For posting and editing. Without it, nothing is sent.
      - chat:write
      # For /firstfault. Without it, only the buttons work.
      - commands
      # Only for finding its own post after a crash or a lost answer, in a public channel, a private one and a direct
      # message. Without them, such a post may appear twice.
      - channels:history
      - groups:history
      - im:history
      # For the channels that a person is in, for finding a channel's ID from its name, and for `firstfault doctor`.
      # Without them, a command shows only the incidents of the channel that it is typed in, channels are best given
      # by ID, and doctor cannot check them.
      - channels:read
      - groups:read
      # For direct messages to owners, who are found by e-mail address, and for a user's time zone.
      # Without them, owners get no direct message and typed times are not in the user's own zone.
      - im:write
      - users:read
      - users:read.email
      # For limiting who may act to a user group. Without it, the group's members cannot be looked up.
      - usergroups:read
settings:
  interactivity:
    is_enabled: true
  org_deploy_enabled: false
  socket_mode_enabled: true
  token_rotation_enabled: false
