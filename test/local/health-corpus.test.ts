import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { healthOf } from '../../src/health/health.ts'
import { corpusPath, noCorpus } from '../support/corpus.ts'

test.skipIf(noCorpus)("built-in kinds have the health that Argo CD's own tests expect", () => {
  const lines = readFileSync(corpusPath('health', 'builtin.jsonl'), 'utf8').trim().split('\n')
  for (const { name, object, expected } of lines.map((line) => JSON.parse(line))) {
    expect.soft(healthOf(object)?.status, name).toBe(expected)
  }
})
