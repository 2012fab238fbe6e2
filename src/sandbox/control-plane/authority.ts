// Every key is P-256, which takes a millisecond to make where RSA takes hundreds.
import 'reflect-metadata'
import { KeyObject, randomBytes, webcrypto } from 'node:crypto'
import { isIP } from 'node:net'
import {
  AuthorityKeyIdentifierExtension,
  BasicConstraintsExtension,
  ExtendedKeyUsage,
  ExtendedKeyUsageExtension,
  type Extension,
  KeyUsageFlags,
  KeyUsagesExtension,
  SubjectAlternativeNameExtension,
  SubjectKeyIdentifierExtension,
  X509CertificateGenerator,
} from '@peculiar/x509'

/** Both as PEM. */
export interface KeyPair {
  cert: string
  key: string
}

/** One sandbox's certificate authority. Its key never leaves this process. */
export interface Authority {
  ca: string
  server: (...hosts: string[]) => Promise<KeyPair>
  administrator: (user: string) => Promise<KeyPair>
}

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' }
const DAY_MS = 86_400_000

export async function createAuthority(): Promise<Authority> {
  const common = {
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + 365 * DAY_MS),
    signingAlgorithm: ALGORITHM,
  }
  const keys = await newKeys()
  const own = await X509CertificateGenerator.createSelfSigned({
    ...common,
    name: `CN=lading-sandbox-${randomBytes(4).toString('hex')}`,
    keys,
    extensions: [
      new BasicConstraintsExtension(true, undefined, true),
      new KeyUsagesExtension(KeyUsageFlags.keyCertSign, true),
      await SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  })

  async function issue(subject: string, ...extensions: Extension[]): Promise<KeyPair> {
    const { publicKey, privateKey } = await newKeys()
    const cert = await X509CertificateGenerator.create({
      ...common,
      subject,
      issuer: own.subject,
      publicKey,
      signingKey: keys.privateKey,
      extensions: [...extensions, await AuthorityKeyIdentifierExtension.create(keys.publicKey)],
    })
    return { cert: `${cert.toString('pem')}\n`, key: toPem(privateKey) }
  }

  return {
    ca: `${own.toString('pem')}\n`,
    server: (...hosts) =>
      issue(
        'CN=lading-sandbox',
        new ExtendedKeyUsageExtension([ExtendedKeyUsage.serverAuth]),
        new SubjectAlternativeNameExtension(
          hosts.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value })),
        ),
      ),
    administrator: (user) =>
      issue(`O=system:masters, CN=${user}`, new ExtendedKeyUsageExtension([ExtendedKeyUsage.clientAuth])),
  }
}

/** A private key with no certificate, as PEM. */
export async function createSigningKey(): Promise<string> {
  return toPem((await newKeys()).privateKey)
}

function newKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify'])
}

function toPem(key: webcrypto.CryptoKey): string {
  return KeyObject.from(key).export({ type: 'sec1', format: 'pem' }).toString()
}
