# A small shop. Its programs are scripts, so it behaves the same on the simulated node and on real pods.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: programs}
  data:
    serve: |
      #!/bin/sh
      echo "INFO $HOSTNAME starting, region=$REGION"
      echo ok > /tmp/healthz
      echo "INFO listening on :8080"
      exec httpd -f -p 8080 -h /tmp
    payments: |
      #!/bin/sh
      echo "INFO connecting to the ledger database"
      [ -n "$DATABASE_URL" ] || { echo "panic: open ledger: connection string is empty" >&2; exit 2; }
      exec /app/serve
    recommender: |
      #!/bin/sh
      echo "INFO loading item vectors"
      dd if=/dev/zero of=/dev/null bs=100M count=1 2>/dev/null || exit 137
      exec /app/serve

# Healthy.
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: checkout, labels: {app: checkout}}
  spec:
    replicas: 2
    selector: {matchLabels: {app: checkout}}
    template:
      metadata: {labels: {app: checkout}}
      spec:
        <<: &pod
          terminationGracePeriodSeconds: 1
          volumes: [{name: programs, configMap: {name: programs, defaultMode: 0555}}]
        containers:
        - <<: &container
            image: lab.test/app:1.0
            command: [/app/serve]
            env: [{name: REGION, value: eu-1}, {name: LOG_LEVEL, value: info}]
            ports: [{name: http, containerPort: 8080}]
            readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2}
            resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {memory: 128Mi}}
            volumeMounts: [{name: programs, mountPath: /app}]
          name: checkout
- apiVersion: v1
  kind: Service
  metadata: {name: checkout}
  spec:
    selector: {app: checkout}
    ports: &ports [{name: http, port: 80, targetPort: http}]

# Healthy, until `break_a_workload` gives it an image that does not exist.
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: catalog, labels: {app: catalog}}
  spec:
    replicas: 2
    selector: {matchLabels: {app: catalog}}
    template:
      metadata: {labels: {app: catalog}}
      spec:
        <<: *pod
        containers: [{<<: *container, name: catalog}]
- apiVersion: v1
  kind: Service
  metadata: {name: catalog}
  spec: {selector: {app: catalog}, ports: *ports}

# Healthy as written. `open_shop` then rolls out a revision without DATABASE_URL.
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: payments, labels: {app: payments}}
  spec:
    replicas: 1
    strategy: {type: Recreate}
    selector: {matchLabels: {app: payments}}
    template:
      metadata: {labels: {app: payments}}
      spec:
        <<: *pod
        containers:
        - <<: *container
          name: payments
          command: [/app/payments]
          env: [{name: REGION, value: eu-1}, {name: DATABASE_URL, value: "postgres://ledger-db:5432/payments"}]
- apiVersion: v1
  kind: Service
  metadata: {name: payments}
  spec: {selector: {app: payments}, ports: *ports}

# Needs 100Mi, and may have 48Mi.
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: recommender, labels: {app: recommender}}
  spec:
    replicas: 1
    selector: {matchLabels: {app: recommender}}
    template:
      metadata: {labels: {app: recommender}}
      spec:
        <<: *pod
        containers:
        - <<: *container
          name: recommender
          command: [/app/recommender]
          resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {memory: 48Mi}}

# The pods are healthy, but the Service selects none of them.
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: search, labels: {app: search}}
  spec:
    replicas: 1
    selector: {matchLabels: {app: search}}
    template:
      metadata: {labels: {app: search}}
      spec:
        <<: *pod
        containers: [{<<: *container, name: search}]
- apiVersion: v1
  kind: Service
  metadata: {name: search}
  spec: {selector: {app: search-api}, ports: *ports}
