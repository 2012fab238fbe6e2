// The Pod Security Standards, for a namespace whose level the sync sets. In any other a dry run tells.
import { dig, type Json, type JsonMap, mapAt, mapsAt, textAt } from '../../manifest/json.ts'
import type { KubeObject, Labels } from '../../manifest/object.ts'
import { containersOf } from '../../manifest/pods.ts'
import { includes } from '../fields.ts'
import { type Finding, podsRefused } from '../findings.ts'
import { namespaceOf, type Outlook } from '../outlook.ts'
import type { Workload } from '../workloads.ts'
import { STAND_IN } from './attempts.ts'

export const POD_SECURITY_FIX =
  'Change the pod template as the message says, or give the namespace a laxer pod-security.kubernetes.io/enforce label.'

const ENFORCE = 'pod-security.kubernetes.io/enforce'
const CAPABILITIES = [
  'AUDIT_WRITE',
  'CHOWN',
  'DAC_OVERRIDE',
  'FOWNER',
  'FSETID',
  'KILL',
  'MKNOD',
  'NET_BIND_SERVICE',
  'SETFCAP',
  'SETGID',
  'SETPCAP',
  'SETUID',
  'SYS_CHROOT',
]
const VOLUMES = [
  'name',
  'configMap',
  'csi',
  'downwardAPI',
  'emptyDir',
  'ephemeral',
  'image',
  'persistentVolumeClaim',
  'projected',
  'secret',
]
/** With the minor version from which each is allowed. */
const SYSCTLS: [number, RegExp][] = [
  [
    0,
    /^(?:kernel\.shm_rmid_forced|net\.ipv4\.(?:ip_local_port_range|tcp_syncookies|ping_group_range|ip_unprivileged_port_start))$/,
  ],
  [27, /^net\.ipv4\.ip_local_reserved_ports$/],
  [29, /^net\.ipv4\.tcp_(?:keepalive_(?:time|intvl|probes)|fin_timeout)$/],
  [32, /^net\.ipv4\.tcp_[rw]mem$/],
]
const HANDLERS = [
  ['livenessProbe'],
  ['readinessProbe'],
  ['startupProbe'],
  ['lifecycle', 'postStart'],
  ['lifecycle', 'preStop'],
]

/** Whether the level that a dry run meets is not the one that the pods will. */
export function isRelabelled(namespace: string, outlook: Outlook): boolean {
  const now = outlook.namespaceLabels(outlook.lacksNamespace(namespace) ? STAND_IN : namespace, 'now')
  const after = outlook.namespaceLabels(namespace, 'after')
  return [ENFORCE, `${ENFORCE}-version`].some((label) => now[label] !== after[label])
}

export function checkPodSecurity({ pod, object }: Workload, outlook: Outlook): Finding[] {
  const namespace = namespaceOf(pod)
  if (!isRelabelled(namespace, outlook)) return []
  const labels = outlook.namespaceLabels(namespace, 'after')
  const found = violationsOf(pod, labels, outlook.discovery.capabilities.kubeVersion)
  if (found.length === 0) return []
  return [
    podsRefused(object, {
      message: `violates PodSecurity "${labels[ENFORCE]}:${labels[`${ENFORCE}-version`] ?? 'latest'}": ${found.join(', ')}`,
      fix: POD_SECURITY_FIX,
      evidence: [`this sync labels namespace ${namespace} with ${ENFORCE}=${labels[ENFORCE]}`],
    }),
  ]
}

export function violationsOf(pod: KubeObject, namespace: Labels, kubeVersion: string): string[] {
  const level = namespace[ENFORCE]
  if (level !== 'baseline' && level !== 'restricted') return []
  const minors = [kubeVersion, namespace[`${ENFORCE}-version`] ?? ''].map((text) =>
    Number(/^v?1\.(\d+)/.exec(text)?.[1] ?? Infinity),
  )
  const minor = Math.min(...minors)
  const rules = [...baseline(pod, minor), ...(level === 'restricted' ? restricted(pod, minor) : [])]
  return rules.flatMap(([isBroken, says]) => (isBroken ? says : []))
}

type Rule = [isBroken: unknown, says: string]

function baseline({ spec, metadata }: KubeObject, minor: number): Rule[] {
  const containers = containersOf(spec).map(({ container }) => container)
  const contexts = [spec, ...containers].map((holder) => mapAt(holder, 'securityContext'))
  const anySets = (isBad: (value: Json) => boolean, ...path: string[]): boolean =>
    contexts.some((context) => (dig(context, ...path) ?? '') !== '' && isBad(dig(context, ...path) ?? ''))
  const annotated = (key: RegExp, allowed: RegExp): boolean =>
    Object.entries(metadata.annotations ?? {}).some(([name, value]) => key.test(name) && !allowed.test(value))
  const seLinuxTypes: Json[] = [
    'container_t',
    'container_init_t',
    'container_kvm_t',
    ...(minor >= 31 ? ['container_engine_t'] : []),
  ]
  const capabilities = added(containers).filter((name) => !CAPABILITIES.includes(name))
  const sysctls = mapsAt(spec, 'securityContext', 'sysctls')
    .map((sysctl) => textAt(sysctl, 'name') ?? '')
    .filter((name) => !SYSCTLS.some(([since, safe]) => minor >= since && safe.test(name)))
  const namesHost = (container: JsonMap): boolean =>
    HANDLERS.some((path) =>
      ['httpGet', 'tcpSocket'].some((action) => dig(container, ...path, action, 'host')),
    )

  return [
    ...['hostNetwork', 'hostPID', 'hostIPC'].map((field): Rule => [
      dig(spec, field),
      `${field} must not be true`,
    ]),
    [anySets(Boolean, 'privileged'), 'privileged must not be true'],
    [anySets(Boolean, 'windowsOptions', 'hostProcess'), 'hostProcess must not be true'],
    [capabilities.length > 0, `capabilities must not add ${capabilities.join(', ')}`],
    [mapsAt(spec, 'volumes').some(({ hostPath }) => hostPath), 'hostPath volumes are not allowed'],
    [
      containers.some((container) => mapsAt(container, 'ports').some(({ hostPort }) => hostPort)),
      'hostPort is not allowed',
    ],
    [minor >= 34 && containers.some(namesHost), 'a probe or lifecycle handler must not name a host'],
    [
      anySets((type) => type === 'Unconfined', 'appArmorProfile', 'type') ||
        annotated(/^container\.apparmor\.security/, /^(?:runtime\/default|localhost\/.*|)$/),
      'the AppArmor profile must not be unconfined',
    ],
    [
      anySets((type) => !seLinuxTypes.includes(type), 'seLinuxOptions', 'type') ||
        ['user', 'role'].some((field) => anySets(Boolean, 'seLinuxOptions', field)),
      'seLinuxOptions must not set a user, a role or a custom type',
    ],
    [
      anySets((type) => type !== 'Default', 'procMount') &&
        !(minor >= 35 && dig(spec, 'hostUsers') === false),
      'procMount must be Default',
    ],
    [
      minor >= 19 && anySets((type) => type === 'Unconfined', 'seccompProfile', 'type'),
      'seccompProfile must not be Unconfined',
    ],
    [sysctls.length > 0, `the sysctl ${sysctls.join(', ')} is not allowed`],
  ]
}

function restricted({ spec }: KubeObject, minor: number): Rule[] {
  const containers = containersOf(spec).map(({ container }) => container)
  const ofPod = mapAt(spec, 'securityContext')
  const contexts = containers.map((container) => mapAt(container, 'securityContext'))
  const isLinux = minor < 25 || dig(spec, 'os', 'name') !== 'windows'
  const needsUser = !(minor >= 35 && dig(spec, 'hostUsers') === false)
  const volumes = mapsAt(spec, 'volumes').flatMap((volume) =>
    Object.keys(volume).filter((type) => volume[type] && !VOLUMES.includes(type)),
  )
  const dropsAll = (context: JsonMap): boolean => includes(dig(context, 'capabilities', 'drop'), 'ALL')
  return [
    [volumes.length > 0, `volumes must not be of type ${[...new Set(volumes)].join(', ')}`],
    [
      isLinux && minor >= 8 && contexts.some((context) => context.allowPrivilegeEscalation !== false),
      'allowPrivilegeEscalation must be false',
    ],
    [
      needsUser &&
        (ofPod.runAsNonRoot === false ||
          contexts.some((context) => !(context.runAsNonRoot ?? ofPod.runAsNonRoot))),
      'runAsNonRoot must be true',
    ],
    [
      needsUser && minor >= 23 && [ofPod, ...contexts].some(({ runAsUser }) => runAsUser === 0),
      'runAsUser must not be 0',
    ],
    [
      isLinux && minor >= 19 && contexts.some((context) => !(context.seccompProfile ?? ofPod.seccompProfile)),
      'seccompProfile must be RuntimeDefault or Localhost',
    ],
    [
      isLinux &&
        minor >= 22 &&
        (!contexts.every(dropsAll) || added(containers).some((name) => name !== 'NET_BIND_SERVICE')),
      'capabilities must drop ALL, and may add only NET_BIND_SERVICE',
    ],
  ]
}

function added(containers: JsonMap[]): string[] {
  const names = containers.flatMap(
    (container) => dig(container, 'securityContext', 'capabilities', 'add') ?? [],
  )
  return [...new Set(names.filter((name) => typeof name === 'string'))]
}
