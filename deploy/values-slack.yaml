# Slack, for one team and its namespace `shop`. Put your own channel and approver IDs in.
#
#   kubectl -n kubehand create secret generic kubehand-tokens \
#     --from-literal=SLACK_BOT_TOKEN=xoxb-... --from-literal=SLACK_APP_TOKEN=xapp-... \
#     --from-literal=OPENAI_API_KEY=...   # optional
existingSecret: kubehand-tokens

access:
  - channels: [C0123456789]
    namespaces: [shop]
    approvers: [U0123456789]
