# Feishu, in Chinese, with a model on an OpenAI-compatible endpoint. Put your own chat and approver IDs in.
#
#   kubectl -n kubehand create secret generic kubehand-tokens \
#     --from-literal=FEISHU_APP_ID=cli_... --from-literal=FEISHU_APP_SECRET=... \
#     --from-literal=OPENAI_API_KEY=...
existingSecret: kubehand-tokens

language: zh
access:
  - channels: [oc_0123456789abcdef]
    namespaces: [shop]
    approvers: [ou_0123456789abcdef]

env:
  FEISHU_DOMAIN: feishu  # or lark
  OPENAI_BASE_URL: https://models.example.com/v1
model:
  name: qwen-plus
