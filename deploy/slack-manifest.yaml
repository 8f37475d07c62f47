# Create the Slack app from this manifest. docs/slack.md has the steps.
display_information:
  name: kubehand
  description: Explains what is broken in Kubernetes, and changes nothing without approval.
  background_color: "#1f3a5f"
features:
  bot_user:
    display_name: kubehand
    always_online: true
  app_home:
    home_tab_enabled: false
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  # The assistant pane. To do without it, remove this section and assistant:write.
  agent_view:
    agent_description: Ask why a workload is failing, or ask for a change and approve its exact diff.
    suggested_prompts:
      - title: How is everything?
        message: status
      - title: What was changed lately?
        message: changes
      - title: What can you do?
        message: help
oauth_config:
  scopes:
    # None of these reads a channel's history: the bot sees only what is addressed to it.
    bot:
      - app_mentions:read # messages that mention the bot
      - assistant:write # the assistant pane
      - channels:read # whether the channel of a click is shared with another organisation
      - chat:write # replies and cards
      - files:write # diffs and logs too long for a card
      - groups:read # as channels:read, for private channels; add mpim:read to use group messages
      - im:history # direct messages to the bot
      - usergroups:read # approvers given as a user group
      - users:read # names, and who is a guest
settings:
  event_subscriptions:
    bot_events:
      - app_mention
      - message.im
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
