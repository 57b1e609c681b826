# Paste this into "Create New App", "From a manifest" at https://api.slack.com/apps. See docs/slack.md.
display_information:
  name: firstfault
  description: One message per Kubernetes fault, with its cause and a command
features:
  bot_user:
    display_name: firstfault
    always_online: false
oauth_config:
  scopes:
    bot:
      - chat:write
      # Only for finding its own post after a crash or a lost answer, in a public and in a private channel.
      # Without them, such a post may appear twice.
      - channels:history
      - groups:history
settings:
  org_deploy_enabled: false
  socket_mode_enabled: false
  token_rotation_enabled: false
