namespace: shop-165
target: deployment/ranker
question: 'ranker: failed call to cuInit, could not load libcudart. is the model even running?'
healthy: true
settled: \A(?=[\s\S]*pod/ranker-\S+\s+1/1\s+Running)
cause: 'Nothing is wrong: this is a CPU deployment; TensorFlow prints its usual missing-GPU messages and predictions are served well within the target.'
evidence:
- (?<!un)(?<!not )(?<!n't )healthy|no (\w+ ){0,2}(problem|issue|fault|failure|action)|nothing (\w+ ){0,2}(wrong|broken|to fix)|(is|are|looks?) (?!not )(\w+ )?(fine|ok)|(?<!not )(?<!n't )(working|running|operating) (normally|correctly|as expected)|(?<![不未非])(?<!无法)(?<!不能)(?<!未能)(正常|健康)(?!检查)|没有?(发现)?(问题|异常|故障)|未发现|无(异常|故障|需)
fix: No action is needed.
---
apiVersion: v1
kind: Secret
metadata:
  name: ranker-app
stringData:
  ranker: |
    #!/bin/sh
    trap "exit 0" TERM
    t() { date -u "+%Y-%m-%d %H:%M:%S"; }
    cat <<EOF
    $(t): W tensorflow/stream_executor/platform/default/dso_loader.cc:64] Could not load dynamic library 'libcudart.so.11.0'; dlerror: libcudart.so.11.0: cannot open shared object file: No such file or directory
    $(t): E tensorflow/stream_executor/cuda/cuda_blas.cc:2981] Unable to register cuBLAS factory: Attempting to register factory for plugin cuBLAS when one has already been registered
    $(t): E tensorflow/stream_executor/cuda/cuda_driver.cc:265] failed call to cuInit: UNKNOWN ERROR (303)
    $(t): I tensorflow/cc/saved_model/loader.cc:305] SavedModel load for tags { serve }; Status: success: OK.
    EOF
    mkdir -p /tmp/www; echo ok > /tmp/www/healthz; httpd -p 8080 -h /tmp/www
    i=0
    while :; do
    i=$((i+1))
    cat <<EOF
    $(t) INFO predict device=cpu batch=16 status=200 latency_ms=$((11+RANDOM%8)) slo_ms=100
    EOF
    sleep 10 & wait $!
    done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ranker
spec:
  replicas: 1
  selector:
    matchLabels:
      app: ranker
  template:
    metadata:
      labels:
        app: ranker
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: ranker
        image: lab.test/app:1.0
        command:
        - /app/ranker
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
        ports:
        - name: main
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
          initialDelaySeconds: 3
        env:
        - name: INFERENCE_DEVICE
          value: cpu
      volumes:
      - name: app
        secret:
          secretName: ranker-app
          defaultMode: 365
---
apiVersion: v1
kind: Service
metadata:
  name: ranker
spec:
  selector:
    app: ranker
  ports:
  - name: main
    port: 80
    targetPort: 8080
