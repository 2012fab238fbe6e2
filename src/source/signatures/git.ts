// Checks the signature on a commit or tag, with the programs that Git itself would use.
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { messageWithoutPath } from '../../delivery/failure.ts'
import type { GitSigners } from '../../delivery/source.ts'
import { withScratch } from '../../system/folders.ts'
import { run, type RunResult } from '../../system/process.ts'
import { Unverified } from './unverified.ts'

export interface GitObject {
  type: 'commit' | 'tag'
  /** For messages. */
  name: string
  content: Buffer
}

type Verdict = { key: string } | { problem: string }

interface Signed {
  signature: string
  /** In Latin-1, which keeps every byte. */
  payload: string
}

const PGP_KEYS = /-----BEGIN PGP PUBLIC KEY BLOCK-----([^]*?)-----END PGP PUBLIC KEY BLOCK-----/g
const SSH_KEY = /(?:^| )((?:sk-|ssh-|ecdsa-)[\w@.-]+ [A-Za-z\d+/=]+)/
const UNTRUSTED = 'is not signed by any of the trusted keys'
const ALTERED = 'does not match its signature'
const PGP_PROBLEMS: Record<string, string> = {
  BADSIG: ALTERED,
  EXPKEYSIG: 'is signed by a key that has expired',
  EXPSIG: 'has a signature that has expired',
  REVKEYSIG: 'is signed by a key that has been revoked',
}

/** Gives the signer's key id or fingerprint, or throws Unverified. */
export async function signerOf(object: GitObject, { pgp, ssh }: GitSigners): Promise<string> {
  const signed = split(object)
  const checking = signed?.signature.startsWith('-----BEGIN SSH')
    ? checkSsh(signed, ssh)
    : signed && checkPgp(signed, pgp)
  const verdict = await checking?.catch((error) => ({ problem: whyUnchecked(error) }))
  if (verdict && 'key' in verdict) return verdict.key
  const problem = verdict?.problem ?? 'is not signed'
  throw new Unverified(object.type, `The ${object.type} ${object.name} ${problem}, so it is not used.`)
}

function whyUnchecked(error: unknown): string {
  const said = messageWithoutPath(error)
  const absent = /cannot start (\S+): .*ENOENT/.exec(said)?.[1]
  return absent ? `cannot be verified until ${absent} is on the PATH` : `cannot be verified: ${said}`
}

/** A commit has its signature among its headers, and a tag after its message. */
function split({ type, content }: GitObject): Signed | undefined {
  const text = content.toString('latin1')
  if (type === 'tag') {
    const start = [...text.matchAll(/(?<=\n)-----BEGIN (?:PGP|SSH) SIGNATURE-----/g)].at(-1)?.index
    return start ? { payload: text.slice(0, start), signature: text.slice(start) } : undefined
  }
  const headers = text.slice(0, text.indexOf('\n\n') + 1)
  const header = /(?<=\n)gpgsig ([^\n]*\n(?: [^\n]*\n)*)/.exec(headers)
  if (!header?.[1]) return undefined
  const payload = text.slice(0, header.index) + text.slice(header.index + header[0].length)
  return { payload, signature: header[1].replaceAll('\n ', '\n') }
}

async function checkPgp(signed: Signed, rings: string[]): Promise<Verdict> {
  const keys = rings.flatMap((ring) =>
    [...ring.matchAll(PGP_KEYS)].map(([, armour = '']) => unarmoured(armour)),
  )
  if (keys.length === 0) return { problem: 'has a PGP signature, and no armoured PGP public key is given' }
  const args = ['--homedir', '.', '--status-fd', '1', '--keyring', './keys', 'signature', '-']
  const { exitCode, stdout } = await runOn(signed, Buffer.concat(keys), 'gpgv', args)
  const lines = [...stdout.toString().matchAll(/^\[GNUPG:\] (\w+) ?(\S*)/gm)]
  // It exits with 0 for a key that has expired or been revoked.
  const problem = lines.map(([, word = '']) => PGP_PROBLEMS[word]).find(Boolean)
  const key = lines.find(([, word]) => word === 'GOODSIG')?.[2]
  return exitCode === 0 && key && !problem ? { key } : { problem: problem ?? UNTRUSTED }
}

async function checkSsh(signed: Signed, lists: string[]): Promise<Verdict> {
  const lines = lists.flatMap((list) => list.split('\n')).filter((line) => !line.trimStart().startsWith('#'))
  const allowed = lines.flatMap((line) => SSH_KEY.exec(line)?.[1] ?? []).map((key) => `signer ${key}\n`)
  if (allowed.length === 0) return { problem: 'has an SSH signature, and no SSH public key is given' }
  const args = ['-Y', 'verify', '-n', 'git', '-I', 'signer', '-f', 'keys', '-s', 'signature']
  const { exitCode, stdout, stderr } = await runOn(signed, allowed.join(''), 'ssh-keygen', args)
  const key = /SHA256:\S+/.exec(stdout.toString())?.[0]
  return exitCode === 0 && key
    ? { key }
    : { problem: /incorrect signature/.test(stderr) ? ALTERED : UNTRUSTED }
}

function runOn(signed: Signed, keys: Buffer | string, program: string, args: string[]): Promise<RunResult> {
  return withScratch(async (cwd) => {
    await writeFile(join(cwd, 'keys'), keys)
    await writeFile(join(cwd, 'signature'), signed.signature, 'latin1')
    const env = { PATH: process.env.PATH, LC_ALL: 'C' }
    const input = Buffer.from(signed.payload, 'latin1')
    return run(program, args, { cwd, env, input, timeoutMs: 30_000, maxOutputBytes: 2 ** 16 })
  })
}

/** Without the headers and the checksum. */
function unarmoured(armour: string): Buffer {
  const lines = armour.split('\n').filter((line) => !/:|^\s*=\S{4}\s*$/.test(line))
  return Buffer.from(lines.join(''), 'base64')
}
