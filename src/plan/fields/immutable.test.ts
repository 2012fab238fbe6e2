import { expect, test } from 'vitest'
import { isImmutable } from './immutable.ts'

test.each([
  'Invalid value: {"matchLabels":{"app":"b"}}: field is immutable',
  'Forbidden: field is immutable when `immutable` is set',
  'Forbidden: spec is immutable after creation except resources.requests',
  'Invalid value: ["10.96.0.9"]: may not change once set',
  'Invalid value: {"Kind":"Role"}: cannot change roleRef',
  "Forbidden: updates to statefulset spec for fields other than 'replicas' are forbidden",
  'Forbidden: updates to parameters are forbidden.',
  'Forbidden: pod updates may not change fields other than `spec.containers[*].image`',
  'Forbidden: field can not be less than status.capacity',
  'Invalid value: "string": failed rule: self == oldSelf',
])('a field cannot change: %s', (message) => {
  expect(isImmutable({ field: 'spec', message })).toBe(true)
})

test.each([
  'Required value',
  'Duplicate value: "http"',
  'Invalid value: "field is immutable": a valid label must be an empty string or consist of alphanumeric characters',
  "Forbidden: may not be specified when strategy `type` is 'Recreate'",
])('D13: a field is only wrong: %s', (message) => {
  expect(isImmutable({ field: 'spec', message })).toBe(false)
})

test("an admission policy's refusal is no reason to delete", () => {
  expect(
    isImmutable({ message: "ValidatingAdmissionPolicy 'p' denied request: the team label is immutable" }),
  ).toBe(false)
})
