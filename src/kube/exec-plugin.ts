import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { z } from 'zod'
import { Failure, messageOf } from '../delivery/failure.ts'
import type { ClusterConfig, ExecConfig } from './config.ts'

const answerSchema = z.object({
  status: z
    .object({
      token: z.string().optional(),
      clientCertificateData: z.string().optional(),
      clientKeyData: z.string().optional(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
})

export type ExecCredential = z.output<typeof answerSchema>['status']

/** Long enough for a person to log in through a browser. */
const TIMEOUT_MS = 300_000

/** Runs a kubeconfig's credential plugin. It is the user's own program, so it gets their terminal and environment. */
export async function runExecPlugin(exec: ExecConfig, cluster: ClusterConfig): Promise<ExecCredential> {
  const fail = (problem: string): Failure => new Failure(`The credential plugin "${exec.command}" ${problem}`)
  const interactive = exec.interactiveMode !== 'Never' && process.stdin.isTTY === true
  if (exec.interactiveMode === 'Always' && !interactive) throw fail('needs a terminal, and there is none.')

  const info = {
    apiVersion: exec.apiVersion,
    kind: 'ExecCredential',
    spec: { interactive, cluster: exec.provideClusterInfo ? clusterInfo(cluster, exec) : undefined },
  }
  const child = spawn(exec.command, exec.args, {
    env: { ...process.env, ...exec.env, KUBERNETES_EXEC_INFO: JSON.stringify(info) },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    signal: AbortSignal.timeout(TIMEOUT_MS),
  })
  const [output] = await Promise.all([text(child.stdout), once(child, 'close')]).catch((error: unknown) => {
    if (child.killed)
      throw fail(`gave no answer within ${TIMEOUT_MS / 1000} s. Run it by hand to see what it waits for.`)
    throw fail(
      `could not be run: ${messageOf(error)}. ${exec.installHint ?? 'Install it, or correct its path.'}`.trim(),
    )
  })
  if (child.signalCode) throw fail(`was ended by ${child.signalCode}.`)
  if (child.exitCode !== 0) throw fail(`failed with exit code ${child.exitCode}. Its own message is above.`)

  try {
    return answerSchema.parse(JSON.parse(output)).status
  } catch {
    // The parser's message would quote the output, which may hold a token.
    throw fail('did not print an ExecCredential with a token or a client certificate.')
  }
}

function clusterInfo(cluster: ClusterConfig, exec: ExecConfig): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster.serverName,
    'insecure-skip-tls-verify': cluster.insecure || undefined,
    'certificate-authority-data': cluster.ca && Buffer.from(cluster.ca).toString('base64'),
    'proxy-url': cluster.proxyUrl,
    config: exec.clusterConfig,
  }
}

/** Variables that would make an allowed command run other code. */
const CODE_LOADING = /^(?:PATH|LD_\w+|DYLD_\w+|BASH_ENV|ENV|NODE_OPTIONS|PYTHON\w+)$/

/** For a command that a tenant names. `allowed` is the administrator's list. Completes "it …". */
export function whyNotRun({ command, env }: ExecConfig, allowed: string[]): string | undefined {
  if (!allowed.includes(command))
    return `asks to run "${command}" for its credentials. If that is safe, allow it with --credential-command ${command}`
  const variable = Object.keys(env).find((name) => CODE_LOADING.test(name))
  return variable && `sets ${variable} for its credential command, which is not allowed`
}
