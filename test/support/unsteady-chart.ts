// A chart that misbehaves as well-known ones do.
import { chart } from './objects.ts'

const SECRET = `
{{- $old := (lookup "v1" "Secret" .Release.Namespace "login").data | default dict }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data:
  password: {{ $old.password | default (randAlphaNum 16 | b64enc) }}
`

const CERTIFICATE = `
apiVersion: v1
kind: Secret
metadata: {name: tls}
stringData:
  ca.crt: {{ (genCA "shop" 30).Cert | quote }}
  app.conf: "colour={{ .Values.colour }} token={{ randAlphaNum 12 }} end"
  plain: {{ .Values.colour }}
`

// The checksum is of a second evaluation of the Secret, so it changes once more after installing.
const DEPLOYMENT = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        checksum/login: {{ include (print $.Template.BasePath "/login.yaml") . | sha256sum }}
        day: {{ now | date "2006-01-02" | quote }}
        second: {{ now | unixEpoch | quote }}
    spec:
      containers:
      - name: web
        image: registry.test/web:{{ .Values.tag }}
        env:
        {{- if .Capabilities.APIVersions.Has (print .Values.group "/v1") }}
        - {name: EARLIER, value: "1"}
        {{- end }}
        - {name: SESSION, value: {{ uuidv4 | quote }}}
`

export const UNSTEADY_CHART = chart('shop', {
  'values.yaml': 'colour: red\ntag: "1"\ngroup: none.test\n',
  'templates/login.yaml': SECRET,
  'templates/tls.yaml': CERTIFICATE,
  'templates/web.yaml': DEPLOYMENT,
})
