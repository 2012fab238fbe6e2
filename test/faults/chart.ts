// The chart under test: a hook, waves, generated values, and whatever objects its values list.
import { argo, chart, deployment, job, yaml } from '../support/objects.ts'

export const HOOK = 'migrate'
export const HOOK_POLICIES = ['BeforeHookCreation', 'HookSucceeded']

// Every render gives another token. The edition beside it tells which inputs it was made for.
const TOKEN = `
apiVersion: v1
kind: Secret
metadata:
  name: token
  annotations: {argocd.argoproj.io/sync-wave: "-1"}
data:
  edition: {{ .Values.edition | b64enc }}
  generated: {{ randAlphaNum 16 | b64enc }}
`

// Kept by a lookup, so no change of inputs excuses another.
export const keptByLookup = (name: string): string => `
{{- $old := (lookup "v1" "Secret" .Release.Namespace "${name}").data | default dict }}
apiVersion: v1
kind: Secret
metadata: {name: ${name}}
data:
  generated: {{ $old.generated | default (randAlphaNum 16 | b64enc) }}
`

export const LISTED = `
{{- range .Values.objects }}
---
{{ toYaml . }}
{{- end }}
`

function web(edition: string) {
  const metadata = argo({ 'sync-wave': 2 })
  return deployment('web', { replicas: 0, image: `registry.test/web:v${edition}`, metadata })
}

export const CHART = chart('shop', {
  'templates/hook.yaml': yaml(
    job({ name: HOOK, ...argo({ hook: 'PreSync', 'hook-delete-policy': '{{ .Values.hookPolicy }}' }) }),
  ),
  'templates/token.yaml': TOKEN,
  'templates/login.yaml': keptByLookup('login'),
  'templates/web.yaml': yaml(web('{{ .Values.edition }}')),
  'templates/listed.yaml': LISTED,
})

/** What the chart's own templates must give, worked out without Helm. */
export function chartObjects(edition: string) {
  const generated = /^.{24}$/
  return [
    { kind: 'Secret', metadata: { name: 'token' }, data: { edition: btoa(edition), generated } },
    { kind: 'Secret', metadata: { name: 'login' }, data: { generated } },
    web(edition),
  ]
}
