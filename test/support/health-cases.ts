// The cases in test/fixtures/health: for each `group/Kind`, a list of `status: fields`.
import { readdirSync, readFileSync } from 'node:fs'
import { parseYaml } from '../../src/manifest/yaml.ts'

const FOLDER = new URL('../fixtures/health/', import.meta.url)

export function healthCases(): { name: string; object: any; expected: string | undefined }[] {
  return readdirSync(FOLDER).flatMap((file) => {
    const [{ value }] = parseYaml(readFileSync(new URL(file, FOLDER), 'utf8'), file)
    return Object.entries<any>(value).flatMap(([type, cases]) =>
      cases.flatMap(Object.entries).map(([status, written]) => {
        const fields = expand(typeof written === 'string' ? { status: { conditions: written } } : written)
        const [kind, group] = type.split('/').reverse()
        return {
          name: `${type} is ${status} with ${JSON.stringify(written)}`,
          object: { apiVersion: group ? `${group}/v1` : 'v1', kind, ...fields },
          expected: status === 'none' ? undefined : status,
        }
      }),
    )
  })
}

/** Conditions may be written in a line, each as `Type=Status:Reason@observedGeneration`. */
function expand(fields) {
  return JSON.parse(JSON.stringify(fields), (key, value) => {
    if (key !== 'conditions' || typeof value !== 'string') return value
    return value.split(' ').map((text) => {
      const [, type, status, reason, observed] = /^(.+)=(\w+)(?::(\w+))?(?:@(\d+))?$/.exec(text)
      return {
        type,
        status,
        ...(reason && { reason }),
        ...(observed && { observedGeneration: Number(observed) }),
      }
    })
  })
}
