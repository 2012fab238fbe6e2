// How each program is run. Paths are relative to the sandbox's private folder, where they all start.
import { SERVICE_RANGE } from '../network.ts'

export const FILES = {
  ca: 'ca.crt',
  serverCert: 'server.crt',
  serverKey: 'server.key',
  tokenKey: 'service-accounts.key',
  egressConfig: 'egress.json',
  egressSocket: 'egress.sock',
}

export function kubeconfigOf(program: string): string {
  return `${program}.kubeconfig`
}

// etcd wants a host and a port even for a socket, and makes a file of that name.
const ETCD = 'unix://etcd:2379'
const ETCD_PEER = 'unix://etcd:2380'

export const ETCD_FLAGS = toArguments({
  'data-dir': 'data',
  'listen-client-urls': ETCD,
  'advertise-client-urls': ETCD,
  'listen-peer-urls': ETCD_PEER,
  'initial-advertise-peer-urls': ETCD_PEER,
  'initial-cluster': `default=${ETCD_PEER}`,
  'enable-grpc-gateway': false,
  'unsafe-no-fsync': true,
  // Even a lone member waits for an election.
  'heartbeat-interval': 20,
  'election-timeout': 100,
  logger: 'zap',
  'log-level': 'warn',
})

/** Whatever the API server would dial, but etcd, goes to a socket that the simulator answers. */
export const EGRESS_CONFIG = {
  apiVersion: 'apiserver.k8s.io/v1beta1',
  kind: 'EgressSelectorConfiguration',
  egressSelections: ['cluster', 'controlplane'].map((name) => ({
    name,
    connection: { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName: FILES.egressSocket } } },
  })),
}

export function apiServerFlags(port: number): string[] {
  return toArguments({
    'etcd-servers': ETCD,
    'bind-address': '127.0.0.1',
    'secure-port': port,
    'advertise-address': '127.0.0.1',
    'endpoint-reconciler-type': 'none',
    'tls-cert-file': FILES.serverCert,
    'tls-private-key-file': FILES.serverKey,
    'client-ca-file': FILES.ca,
    'anonymous-auth': false,
    'authorization-mode': 'RBAC',
    'service-account-issuer': 'https://kubernetes.default.svc.cluster.local',
    'service-account-key-file': FILES.tokenKey,
    'service-account-signing-key-file': FILES.tokenKey,
    'service-cluster-ip-range': SERVICE_RANGE,
    'allow-privileged': true,
    'egress-selector-config-file': FILES.egressConfig,
    'kubelet-preferred-address-types': 'InternalIP',
    // Webhooks stay stored as written but are not called, and nodes start with no taint.
    'disable-admission-plugins': 'MutatingAdmissionWebhook,ValidatingAdmissionWebhook,TaintNodesByCondition',
    profiling: false,
  })
}

const UNTHROTTLED_SINGLETON = {
  'leader-elect': false,
  'secure-port': 0,
  'kube-api-qps': 1000,
  'kube-api-burst': 2000,
}

const UNWANTED_CONTROLLERS = [
  // It has no metrics to read here, so the simulator takes its place.
  'horizontal-pod-autoscaler-controller',
  // It would give up on every node when a laptop sleeps.
  'node-lifecycle-controller',
  'persistentvolume-attach-detach-controller',
]

export const CONTROLLER_MANAGER_FLAGS = toArguments({
  ...UNTHROTTLED_SINGLETON,
  kubeconfig: kubeconfigOf('kube-controller-manager'),
  controllers: ['*', ...UNWANTED_CONTROLLERS.map((name) => `-${name}`)].join(','),
  'root-ca-file': FILES.ca,
  'service-account-private-key-file': FILES.tokenKey,
  // The default is a folder under /usr, which it would try to create.
  'flex-volume-plugin-dir': 'volume-plugins',
  'pvclaimbinder-sync-period': '2s',
  'concurrent-gc-syncs': 50,
  'concurrent-namespace-syncs': 20,
  'concurrent-deployment-syncs': 20,
  'concurrent-replicaset-syncs': 20,
  'concurrent-statefulset-syncs': 10,
  'concurrent-job-syncs': 10,
})

export const SCHEDULER_FLAGS = toArguments({
  ...UNTHROTTLED_SINGLETON,
  kubeconfig: kubeconfigOf('kube-scheduler'),
})

function toArguments(flags: Record<string, string | number | boolean>): string[] {
  return Object.entries(flags).map(([name, value]) => `--${name}=${value}`)
}
