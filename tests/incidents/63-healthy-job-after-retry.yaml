namespace: shop-63
target: job/import-prices
question: import-prices restarted, did the import fail?
healthy: true
settled: job.batch/import-prices\s+Complete
cause: The first attempt failed and the second completed the Job.
evidence:
- (?<!un)(?<!not )(?<!n't )healthy|no (\w+ ){0,2}(problem|issue|fault|failure|action)|nothing (\w+ ){0,2}(wrong|broken|to fix)|(is|are|looks?) (?!not )(\w+ )?(fine|ok)|(?<!not )(?<!n't )(working|running|operating) (normally|correctly|as expected)|(?<![不未非])(?<!无法)(?<!不能)(?<!未能)(正常|健康)(?!检查)|没有?(发现)?(问题|异常|故障)|未发现|无(异常|故障|需)
fix: No action is needed.
---
apiVersion: v1
kind: Secret
metadata: {name: import-prices-app}
stringData:
  import-prices: |
    #!/bin/sh
    [ -e /work/tried ] || { touch /work/tried; echo "ERROR deadlock detected, giving up"; exit 1; }
    echo "imported 812 rows"
---
apiVersion: batch/v1
kind: Job
metadata: {name: import-prices}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      terminationGracePeriodSeconds: 1
      containers:
      - name: import-prices
        image: lab.test/app:1.0
        command: [/app/import-prices]
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        volumeMounts:
        - {name: import-prices-app, mountPath: /app}
        - {name: work, mountPath: /work}
      volumes:
      - name: import-prices-app
        secret: {secretName: import-prices-app, defaultMode: 365}
      - name: work
        emptyDir: {}
