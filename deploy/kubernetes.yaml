# Set the image, KAFKA_BROKERS and the topic, and then: kubectl apply -f deploy/kubernetes.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: millrace
  # The other levels forbid a pod to mount the node's folders.
  labels: { pod-security.kubernetes.io/enforce: privileged }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: millrace, namespace: millrace }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: millrace }
rules:
  - { apiGroups: [""], resources: [pods], verbs: [list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: millrace }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: millrace }
subjects:
  - { kind: ServiceAccount, name: millrace, namespace: millrace }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: millrace, namespace: millrace }
data:
  agent.yaml: |
    brokers: ${KAFKA_BROKERS}
    checkpoint: /var/lib/millrace/checkpoint
    metrics: '[${POD_IP}]:9464'
    inputs:
      - paths: ['/var/log/pods/*/*/*.log*']
        # The agent's own warnings, and the kubelet's half-written archives.
        exclude: ['/var/log/pods/millrace_*/millrace/*', '*.tmp']
        format: cri
        source: json
        pod-labels: true
        topic: pods
        key: '{kubernetes.uid}'
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: millrace, namespace: millrace }
spec:
  selector: { matchLabels: { app: millrace } }
  # An agent that ends soon after its start stops a rolling update at the first node.
  minReadySeconds: 15
  template:
    metadata: { labels: { app: millrace } }
    spec:
      serviceAccountName: millrace
      priorityClassName: system-node-critical
      terminationGracePeriodSeconds: 30
      tolerations: [{ operator: Exists }]
      nodeSelector: { kubernetes.io/os: linux }
      containers:
        - name: millrace
          image: millrace
          args: [agent, /etc/millrace/agent.yaml]
          env:
            - { name: KAFKA_BROKERS, value: "kafka.kafka:9092" }
            - { name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
            - { name: POD_IP, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
          ports: [{ name: metrics, containerPort: 9464 }]
          # Not /healthz: that fails on every node in a Kafka outage, and an update replaces all unready pods at once.
          readinessProbe: { tcpSocket: { port: metrics } }
          resources: { requests: { cpu: 50m, memory: 256Mi } }
          securityContext:
            # Only root can read the pods' logs.
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - { name: config, mountPath: /etc/millrace, readOnly: true }
            - { name: logs, mountPath: /var/log/pods, readOnly: true }
            - { name: state, mountPath: /var/lib/millrace }
      volumes:
        - { name: config, configMap: { name: millrace } }
        # With Docker these logs are links, so mount /var/lib/docker/containers too. The journal is in /var/log/journal.
        - { name: logs, hostPath: { path: /var/log/pods } }
        # The checkpoint and the rejected lines outlive the pod.
        - { name: state, hostPath: { path: /var/lib/millrace, type: DirectoryOrCreate } }
