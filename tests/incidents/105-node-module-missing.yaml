namespace: shop-105
target: deployment/bff
question: bff crashloops since the last build
healthy: false
settled: Back-off restarting
cause: The image lacks the Node module pino-pretty.
evidence: [Cannot find module 'pino-pretty']
fix: Add pino-pretty to the production dependencies.
---
apiVersion: v1
kind: Secret
metadata: {name: bff-app}
stringData:
  bff: |
    #!/bin/sh
    cat >&2 <<'END'
    > bff@2.4.0 start
    > node dist/main.js

    (node:18) [DEP0040] DeprecationWarning: The `punycode` module is deprecated.
    node:internal/modules/cjs/loader:1148
      throw err;
      ^

    Error: Cannot find module 'pino-pretty'
    Require stack:
    - /srv/dist/log.js
    - /srv/dist/main.js
        at Module._resolveFilename (node:internal/modules/cjs/loader:1145:15)
        at Module._load (node:internal/modules/cjs/loader:986:27)
        at require (node:internal/modules/helpers:179:18) {
      code: 'MODULE_NOT_FOUND',
      requireStack: [ '/srv/dist/log.js', '/srv/dist/main.js' ]
    }

    Node.js v20.15.0
    npm error Lifecycle script `start` failed with error:
    npm error code 1
    npm error path /srv
    npm error command failed
    npm error command sh -c node dist/main.js
    npm error A complete log of this run can be found in: /root/.npm/_logs/debug-0.log
    END
    exit 1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: bff}
spec:
  replicas: 1
  selector:
    matchLabels: {app: bff}
  template:
    metadata:
      labels: {app: bff}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: bff
        image: lab.test/app:1.0
        command: [/app/bff]
        resources:
          requests: {cpu: 5m, memory: 16Mi}
          limits: {memory: 64Mi}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
        volumeMounts:
        - {name: app, mountPath: /app}
      volumes:
      - name: app
        secret: {secretName: bff-app, defaultMode: 365}
