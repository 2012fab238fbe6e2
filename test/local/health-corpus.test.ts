import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { healthOf } from '../../src/health/health.ts'
import { corpusPath, noCorpus } from '../support/corpus.ts'

function judge(file: string) {
  const lines = readFileSync(corpusPath('health', file), 'utf8').trim().split('\n')
  return lines
    .map((line) => JSON.parse(line))
    .map(({ name, object, expected }) => ({ name, expected, status: healthOf(object)?.status }))
}

test.skipIf(noCorpus)("built-in kinds have the health that Argo CD's own tests expect", () => {
  for (const { name, status, expected } of judge('builtin.jsonl')) expect.soft(status, name).toBe(expected)
})

test.skipIf(noCorpus)(
  "custom resources agree with 85% of Argo CD's tests, and at most 2% are wrongly Healthy",
  () => {
    const cases = judge('custom.jsonl')
    const differing = cases.filter(({ status, expected }) => status !== expected)
    const wronglyHealthy = differing.filter(({ status }) => status === 'Healthy')
    const listed = (some) =>
      some.map(({ name, status, expected }) => `${name}: ${status}, not ${expected}`).join('\n')
    console.log(
      `${cases.length - differing.length} of ${cases.length} agree; ${wronglyHealthy.length} wrongly Healthy`,
    )
    expect(differing.length / cases.length, listed(differing)).toBeLessThanOrEqual(0.15)
    expect(wronglyHealthy.length / cases.length, listed(wronglyHealthy)).toBeLessThanOrEqual(0.02)
  },
)
