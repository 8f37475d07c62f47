# Three replicas on PostgreSQL and Qdrant, for two teams, with alerts, metrics and runbooks.
#
# The Secret holds SLACK_BOT_TOKEN, SLACK_APP_TOKEN, OPENAI_API_KEY, KUBEHAND_ALERTMANAGER_TOKEN and
# KUBEHAND_ENCRYPTION_KEY (`openssl rand -hex 32`; keep it with the database's backups).
existingSecret: kubehand-tokens
secretRefs:
  KUBEHAND_DATABASE_URL: {name: kubehand-db-app, key: uri}

replicas: 3
postgresql:
  enabled: true
env:
  QDRANT_URL: http://qdrant.qdrant.svc:6333

clusterName: production
access:
  - channels: [C0123456789]
    namespaces: [shop]
    approvers: [S0123456789]
    twoPerson: true
    watch: true
  - channels: [C0987654321]
    namespaces: [shop, search]
rbac:
  clusterReads: true
  extraRead: [certificates.cert-manager.io]

prometheus:
  url: http://prometheus-operated.monitoring.svc:9090
alertmanager:
  enabled: true
serviceMonitor:
  enabled: true
runbooks:
  configMaps:
    - name: shop-runbooks
