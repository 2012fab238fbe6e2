// Checks cosign's signatures against public keys. As in Flux, no transparency log is asked.
import { createPublicKey, type KeyObject, verify } from 'node:crypto'
import { dig, mapsAt, textAt } from '../../manifest/json.ts'
import { collect, jsonIn } from '../../oci/bytes.ts'
import type { Descriptor } from '../../oci/manifest.ts'
import type { RegistryClient } from '../../oci/registry.ts'
import { Unverified } from './unverified.ts'

/** What was signed, its signature in base64, and whether it speaks of the artifact in question. */
interface Claim {
  signed: Buffer
  signature: string
  isAboutIt: boolean
}

const BUNDLE = 'application/vnd.dev.sigstore.bundle'
const SIGNING = 'https://sigstore.dev/cosign/sign/v1'
const MOST_SIGNATURES = 100
const SIGNATURE_BYTES = 2 ** 20

/** Throws Unverified unless one of the keys, in PEM, has signed the manifest with this digest. */
export async function checkCosign(client: RegistryClient, digest: string, pems: string[]): Promise<void> {
  const refuse = (problem: string): Unverified =>
    new Unverified('artifact', `${client.describe(digest)} ${problem}, so it is not used.`)
  const keys = pems.flatMap((pem) => keyIn(pem) ?? [])
  if (keys.length === 0) throw refuse('cannot be verified: no public key in PEM is given')

  let count = 0
  for (const claims of [taggedClaims(client, digest), bundledClaims(client, digest)]) {
    for await (const claim of claims) {
      if (claim.isAboutIt && keys.some((key) => isSignedBy(key, claim))) return
      count++
    }
  }
  throw refuse(count > 0 ? 'is not signed by any of the trusted keys' : 'has no cosign signature')
}

/** As cosign 2 stores them: under a tag that is named after the digest. */
async function* taggedClaims(client: RegistryClient, digest: string): AsyncIterable<Claim> {
  const manifest = await client.manifest(`${digest.replace(':', '-')}.sig`)
  for (const layer of manifest?.layers?.slice(-MOST_SIGNATURES) ?? []) {
    const signed = await contentOf(client, layer)
    yield {
      signed,
      signature: layer.annotations?.['dev.cosignproject.cosign/signature'] ?? '',
      isAboutIt: textAt(jsonIn(signed), 'critical', 'image', 'docker-manifest-digest') === digest,
    }
  }
}

/** As cosign 3 stores them: statements in DSSE envelopes, in artifacts that refer to the signed one. */
async function* bundledClaims(client: RegistryClient, digest: string): AsyncIterable<Claim> {
  const [algorithm = '', hex] = digest.split(':')
  for (const referrer of (await client.referrers(digest)).slice(-MOST_SIGNATURES)) {
    const layer = (await client.manifest(referrer.digest))?.layers?.[0]
    if (!layer?.mediaType.startsWith(BUNDLE)) continue
    const envelope = dig(jsonIn(await contentOf(client, layer)), 'dsseEnvelope')
    const type = textAt(envelope, 'payloadType') ?? ''
    const payload = Buffer.from(textAt(envelope, 'payload') ?? '', 'base64')
    const statement = jsonIn(payload)
    // An attestation by the same key, such as a scan's result, is no approval.
    if (textAt(statement, 'predicateType') !== SIGNING) continue
    yield {
      signed: Buffer.concat([
        Buffer.from(`DSSEv1 ${Buffer.byteLength(type)} ${type} ${payload.length} `),
        payload,
      ]),
      signature: textAt(envelope, 'signatures', 0, 'sig') ?? '',
      isAboutIt: mapsAt(statement, 'subject').some((subject) => textAt(subject, 'digest', algorithm) === hex),
    }
  }
}

function contentOf(client: RegistryClient, layer: Descriptor): Promise<Buffer> {
  return client.blob(layer, SIGNATURE_BYTES, collect)
}

function keyIn(pem: string): KeyObject | undefined {
  try {
    return createPublicKey(pem)
  } catch {
    return undefined
  }
}

function isSignedBy(key: KeyObject, { signed, signature }: Claim): boolean {
  const hashes = key.asymmetricKeyType === 'ed25519' ? [null] : ['sha256', 'sha384', 'sha512']
  try {
    return hashes.some((hash) => verify(hash, signed, key, Buffer.from(signature, 'base64')))
  } catch {
    // A kind of key that cannot sign.
    return false
  }
}
