// A tenant's keys and logins, as the `sops` program takes them.
import { Failure } from '../delivery/failure.ts'
import { isMap, type JsonMap, textAt } from '../manifest/json.ts'
import { ManifestError, parseYaml } from '../manifest/yaml.ts'
import { ageIdentities, filesEnding, type Keys } from './keys.ts'

export interface Login {
  env?: Record<string, string | undefined>
  /** By their paths in the program's home, which is also its working folder. */
  files?: Record<string, string | Buffer>
  /** What the program must not be quoted as saying. */
  secrets?: (string | undefined)[]
}

/** For each sort of master key that these keys might open. A login is read, and may be refused, only when it is needed. */
export function loginsOf(keys: Keys): Map<string, () => Login> {
  const logins = new Map<string, () => Login>()
  const identities = ageIdentities(keys)
  if (identities.length > 0)
    logins.set('age', () => ({ env: { SOPS_AGE_KEY: identities.join('\n') }, secrets: identities }))

  // SOPS reads this keyring itself, so no gpg is needed.
  const rings = filesEnding(keys, '.asc')
  if (rings.length > 0)
    logins.set('pgp', () => ({ files: { '.gnupg/secring.gpg': Buffer.concat(rings.flatMap(dearmor)) } }))

  // Lading's own token is never lent: the file says where it would be sent.
  const token = keys.files['sops.vault-token']?.trim()
  if (token)
    logins.set('hc_vault', () => ({ env: { VAULT_TOKEN: token, VAULT_MAX_RETRIES: '0' }, secrets: [token] }))

  for (const [sort, name, prefix, read] of CLOUDS) {
    const text = keys.files[name]
    if (text)
      logins.set(sort, () => read(fieldsIn(text, `${name} in ${keys.origin}`), `${name} in ${keys.origin}`))
    else if (keys.ownIdentity)
      logins.set(sort, () => ({
        env: Object.fromEntries(Object.entries(process.env).filter(([key]) => key.startsWith(prefix))),
      }))
  }
  return logins
}

const CLOUDS: [
  sort: string,
  file: string,
  variables: string,
  read: (fields: JsonMap, place: string) => Login,
][] = [
  ['kms', 'sops.aws-kms', 'AWS_', aws],
  ['azure_kv', 'sops.azure-kv', 'AZURE_', azure],
  ['gcp_kms', 'sops.gcp-kms', 'GOOGLE_', google],
]

function aws(fields: JsonMap, place: string): Login {
  const env = {
    AWS_ACCESS_KEY_ID: required(fields, place, 'aws_access_key_id'),
    AWS_SECRET_ACCESS_KEY: required(fields, place, 'aws_secret_access_key'),
    AWS_SESSION_TOKEN: textAt(fields, 'aws_session_token'),
  }
  return { env: { ...env, AWS_EC2_METADATA_DISABLED: 'true' }, secrets: Object.values(env) }
}

function azure(fields: JsonMap, place: string): Login {
  const certificate = textAt(fields, 'clientCertificate')
  const secret = certificate ? undefined : required(fields, place, 'clientSecret', 'password')
  const password = textAt(fields, 'clientCertificatePassword')
  return {
    env: {
      AZURE_TOKEN_CREDENTIALS: 'EnvironmentCredential',
      AZURE_TENANT_ID: required(fields, place, 'tenantId', 'tenant'),
      AZURE_CLIENT_ID: required(fields, place, 'clientId', 'appId'),
      AZURE_CLIENT_SECRET: secret,
      AZURE_CLIENT_CERTIFICATE_PATH: certificate && 'azure.pem',
      AZURE_CLIENT_CERTIFICATE_PASSWORD: password,
      AZURE_AUTHORITY_HOST: textAt(fields, 'authorityHost'),
    },
    files: certificate ? { 'azure.pem': certificate } : {},
    secrets: [secret, password],
  }
}

/** The other types name files to read and programs to run. */
function google(fields: JsonMap, place: string): Login {
  if (fields.type !== 'service_account' && fields.type !== 'authorized_user')
    throw new Failure(`${place} must have the type service_account or authorized_user`)
  return {
    env: { GOOGLE_APPLICATION_CREDENTIALS: 'google.json' },
    files: { 'google.json': JSON.stringify(fields) },
    secrets: ['private_key', 'client_secret', 'refresh_token'].map((field) => textAt(fields, field)),
  }
}

function fieldsIn(text: string, place: string): JsonMap {
  try {
    const value = parseYaml(text, place)[0]?.value
    if (isMap(value)) return value
  } catch (error) {
    if (!(error instanceof ManifestError)) throw error
  }
  throw new Failure(`${place} is not a map of fields in YAML or JSON`)
}

function required(fields: JsonMap, place: string, ...names: string[]): string {
  const value = names.map((name) => textAt(fields, name)).find(Boolean)
  if (!value) throw new Failure(`${place} has no ${names[0]}`)
  return value
}

function dearmor(text: string): Buffer[] {
  return [...text.matchAll(/-----BEGIN PGP PRIVATE KEY BLOCK-----([^]*?)-----END/g)].map(([, block = '']) =>
    // Without its headers and its checksum.
    Buffer.from(block.replace(/^.*:.*$|^\s*=\S{4}\s*$/gm, ''), 'base64'),
  )
}
