// Certificates, secrets and identity.
import { ANY, type Check, conditions, field, READY, type Rules } from '../checks.ts'
import { valueAt } from '../fields.ts'

export const SECRETS: Rules = {
  'cert-manager.io certmanager.k8s.io': {
    Certificate: [
      // It is not ready from the moment a request is due, a little before Issuing is set.
      conditions({
        Degraded: ['Issuing=False:Failed'],
        Progressing: [
          'Issuing',
          'Ready=False:DoesNotExist|MissingData|RequestChanged|SecretMismatch|InProgress',
        ],
      }),
      READY,
    ],
    CertificateRequest: [
      conditions({ Degraded: ['Denied|InvalidRequest'], Progressing: ['Ready=False:Pending'] }),
      READY,
    ],
    'Issuer ClusterIssuer': [READY],
  },
  'acme.cert-manager.io': {
    'Order Challenge': [
      field('status.state', {
        Healthy: ['valid'],
        Degraded: ['invalid', 'expired', 'errored'],
        Progressing: [ANY],
      }),
    ],
  },
  'external-secrets.io': {
    'ExternalSecret PushSecret ClusterPushSecret SecretStore ClusterSecretStore': [READY],
    // Older versions add a condition for each state that it has been in, the present one last.
    ClusterExternalSecret: [
      lastConditionOnly(
        conditions({ Degraded: ['Ready=False', 'PartiallyReady|NotReady'], Healthy: ['Ready'] }),
      ),
    ],
  },
  'kubernetes-client.io': {
    ExternalSecret: [field('status.status', { Healthy: ['SUCCESS'], Degraded: [/^ERROR/] })],
  },
  'bitnami.com': { SealedSecret: [conditions({ Degraded: ['Synced=False'], Healthy: ['Synced'] })] },
  'onepassword.com': { OnePasswordItem: [READY] },
  'networking.gke.io': {
    ManagedCertificate: [
      field('status.domainStatus.*.status', { Degraded: [/^Failed/] }),
      field('status.certificateStatus', { Healthy: ['Active'], Degraded: [/Failed/], Progressing: [ANY] }),
    ],
  },
  'iammanager.keikoproj.io': {
    Iamrole: [
      field('status.state', {
        Healthy: ['Ready'],
        Degraded: ['Error', 'PolicyNotAllowed', 'RolesMaxLimitReached', 'RoleNameNotAvailable'],
      }),
    ],
  },
  'k8s.keycloak.org': {
    Keycloak: [conditions({ Degraded: ['HasErrors'], Progressing: ['RollingUpdate'], Healthy: ['Ready'] })],
    KeycloakRealmImport: [conditions({ Degraded: ['HasErrors'], Healthy: ['Done'] })],
  },
}

function lastConditionOnly(check: Check): Check {
  return (object) => {
    const list = valueAt(object, 'status.conditions')
    return check(Array.isArray(list) ? { ...object, status: { conditions: list.slice(-1) } } : object)
  }
}
