import 'reflect-metadata'
import { KeyObject, webcrypto } from 'node:crypto'
import {
  BasicConstraintsExtension,
  SubjectAlternativeNameExtension,
  X509CertificateGenerator,
} from '@peculiar/x509'

/** Both as PEM. */
export interface Identity {
  cert: string
  key: string
}

export interface Authority {
  /** The authority's own certificate, as PEM. */
  ca: string
  /** A certificate for a client, or for a server at these addresses and host names. */
  issue(...names: string[]): Promise<Identity>
}

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' }
const DAY = 86_400_000

export async function createAuthority(): Promise<Authority> {
  const newKeys = () => webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify'])
  const common = {
    notBefore: new Date(Date.now() - DAY),
    notAfter: new Date(Date.now() + DAY),
    signingAlgorithm: ALGORITHM,
  }
  const keys = await newKeys()
  const own = await X509CertificateGenerator.createSelfSigned({
    ...common,
    name: `CN=Test authority ${webcrypto.randomUUID()}`,
    keys,
    extensions: [new BasicConstraintsExtension(true, undefined, true)],
  })

  return {
    ca: own.toString('pem'),
    async issue(...names) {
      const { publicKey, privateKey } = await newKeys()
      const cert = await X509CertificateGenerator.create({
        ...common,
        subject: `CN=${names[0]}`,
        issuer: own.subject,
        publicKey,
        signingKey: keys.privateKey,
        extensions: [
          new SubjectAlternativeNameExtension(
            names.map((value) => ({ type: /^[\d.]+$/.test(value) ? 'ip' : 'dns', value })),
          ),
        ],
      })
      const key = KeyObject.from(privateKey).export({ type: 'pkcs8', format: 'pem' }).toString()
      return { cert: cert.toString('pem'), key }
    },
  }
}
