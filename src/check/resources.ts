// The kinds that a check reads, besides those that everything does.
import { resource } from '../kube/resources.ts'

export const LIMIT_RANGES = resource('v1', 'LimitRange', 'limitranges', true)
export const QUOTAS = resource('v1', 'ResourceQuota', 'resourcequotas', true)

const ADMISSION = 'admissionregistration.k8s.io/v1'

export const WEBHOOKS = [
  resource(ADMISSION, 'MutatingWebhookConfiguration', 'mutatingwebhookconfigurations', false),
  resource(ADMISSION, 'ValidatingWebhookConfiguration', 'validatingwebhookconfigurations', false),
]
export const POLICIES = resource(ADMISSION, 'ValidatingAdmissionPolicy', 'validatingadmissionpolicies', false)
export const BINDINGS = resource(
  ADMISSION,
  'ValidatingAdmissionPolicyBinding',
  'validatingadmissionpolicybindings',
  false,
)
