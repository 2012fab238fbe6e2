// Databases and search engines.
import type { KubeObject } from '../../manifest/object.ts'
import {
  ANY,
  conditions,
  empty,
  fewer,
  field,
  OTHERWISE_HEALTHY,
  pausedBy,
  READY,
  type Rules,
} from '../checks.ts'
import { annotation, valuesAt } from '../fields.ts'
import { type Health, healthy, progressing } from '../verdict.ts'

const MARIADB = [
  // A failed scheduled run has the same reason as one that is yet to come.
  field('status.conditions.*.message', { Degraded: ['Failed'] }),
  conditions({
    Suspended: ['Ready=*:Suspended', 'Complete=*:*Suspended'],
    // A job that has failed is Complete too.
    Degraded: ['Ready|Complete=*:*Failed|*Error'],
    Progressing: ['Ready|Complete=False'],
    Healthy: ['Ready|Complete'],
  }),
]
const PERCONA = [
  field('status.state', {
    Healthy: ['ready'],
    Degraded: ['error'],
    Suspended: ['paused'],
    Progressing: ['initializing', 'stopping'],
    Unknown: [ANY, ''],
  }),
]
const CLICKHOUSE = [
  field('status.status', { Healthy: ['Completed'], Degraded: ['Aborted', 'Failed'], Progressing: [ANY] }),
]
const ELASTIC_HEALTH = field('status.health', {
  Healthy: ['green'],
  Progressing: ['yellow', 'unknown'],
  Degraded: ['red'],
  Unknown: [ANY],
})

export const DATABASES: Rules = {
  'postgresql.cnpg.io': {
    Cluster: [
      pausedBy(annotation('cnpg.io/reconciliationLoop'), 'disabled'),
      conditions({ Suspended: ['cnpg.io/hibernation'], Progressing: ['cnpg.io/hibernation=False'] }),
      field('status.phase', {
        Healthy: ['Cluster in healthy state'],
        Degraded: ['Failing over', /^Unable to|cannot|unrecoverable|invalid/i],
        Suspended: ['Waiting for user action', 'Cluster upgrade delayed'],
        Progressing: [ANY],
      }),
    ],
    Backup: [
      field('status.phase', {
        Healthy: ['completed'],
        Degraded: ['failed', 'walArchivingFailing', /^invalid/],
        Progressing: [ANY],
      }),
    ],
    'Database Publication Subscription': [field('status.applied', { Healthy: [true], Degraded: [false] })],
  },
  'acid.zalan.do': {
    postgresql: [
      field('status.PostgresClusterStatus', {
        Healthy: ['Running'],
        Degraded: [/Failed$/, 'Invalid'],
        Progressing: [ANY],
      }),
    ],
  },
  'k8s.mariadb.com mariadb.mmontes.io': {
    'MariaDB MaxScale Database User Grant Connection Backup Restore SqlJob': MARIADB,
  },
  'psmdb.percona.com': { PerconaServerMongoDB: PERCONA },
  'pxc.percona.com': { PerconaXtraDBCluster: PERCONA },
  'db.atlasgo.io': {
    'AtlasSchema AtlasMigration': [
      conditions({ Progressing: ['Ready=False:Reconciling|GettingDevDB|ApprovalPending'] }),
      READY,
    ],
  },
  'clickhouse.altinity.com': { ClickHouseInstallation: CLICKHOUSE },
  'clickhouse-keeper.altinity.com': { ClickHouseKeeperInstallation: CLICKHOUSE },
  'cassandra.rook.io': { Cluster: [racksReady] },
  'elasticsearch.k8s.elastic.co': {
    Elasticsearch: [
      empty('status', 'Unknown', 'its status is empty'),
      field('status.phase', {
        Degraded: ['Invalid', 'Stalled'],
        Progressing: ['ApplyingChanges', 'MigratingData'],
      }),
      ELASTIC_HEALTH,
    ],
  },
  'beat.k8s.elastic.co': { Beat: [ELASTIC_HEALTH] },
  'agent.k8s.elastic.co': { Agent: [ELASTIC_HEALTH] },
  'logstash.k8s.elastic.co': { Logstash: [ELASTIC_HEALTH] },
  'solr.apache.org': {
    SolrCloud: [
      fewer('status.readyReplicas', 'spec.replicas', 'nodes are ready'),
      fewer('status.upToDateNodes', 'spec.replicas', 'nodes are updated'),
      OTHERWISE_HEALTHY,
    ],
  },
  'zookeeper.pravega.io': {
    ZookeeperCluster: [
      conditions({ Degraded: ['Error'], Progressing: ['Upgrading'] }),
      fewer('status.readyReplicas', 'spec.replicas', 'members are ready'),
      OTHERWISE_HEALTHY,
    ],
  },
}

function racksReady(cluster: KubeObject): Health | undefined {
  const total = (name: string): number =>
    valuesAt(cluster, `status.racks.*.${name}`).reduce<number>((sum, count) => sum + Number(count ?? 0), 0)
  const [ready, members] = [total('readyMembers'), total('members')]
  return members > 0 && ready === members
    ? healthy()
    : progressing(`${ready} of ${members} members are ready`)
}
