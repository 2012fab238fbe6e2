// Kubernetes quantities, such as 500m or 2Gi, as whole thousandths, so that sums of them are exact.
import { isMap, type Json, longDigits } from './json.ts'

/** Thousandths, by the name of the resource. */
export type Amounts = Record<string, number>

export const ONE = 1000

const QUANTITY = /^([+-]?(?:\d+\.?\d*|\.\d+))(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d+))?$/
const DECIMAL_PREFIXES = 'num kMGTPE'
const BINARY_PREFIXES = ' KMGTPE'

/** Rounded up, as Kubernetes does. Undefined for what is not a quantity. */
export function parseQuantity(value: Json | undefined): number | undefined {
  if (typeof value !== 'string' && typeof value !== 'number') return undefined
  const [, digits, binary = ' ', decimal = ' ', exponent = 0] =
    QUANTITY.exec(longDigits(value) ?? String(value).trim()) ?? []
  if (digits === undefined) return undefined
  // The point is moved in the text, because 1.1 * 1000 is not 1100.
  const shift = 3 * (DECIMAL_PREFIXES.indexOf(decimal) - 2) + Number(exponent)
  const amount = Math.ceil(Number(`${digits}e${shift}`) * 1024 ** BINARY_PREFIXES.indexOf(binary))
  return Number.isFinite(amount) ? amount : undefined
}

/** What is not a quantity is left out: the API server refuses it. */
export function parseAmounts(value: Json | undefined): Amounts {
  const amounts: Amounts = {}
  for (const [name, text] of Object.entries(isMap(value) ? value : {})) {
    const amount = parseQuantity(text)
    if (amount !== undefined) amounts[name] = amount
  }
  return amounts
}

export function sumOf(all: Amounts[]): Amounts {
  return combine(all, (a, b) => a + b)
}

export function largestOf(all: Amounts[]): Amounts {
  return combine(all, Math.max)
}

function combine(all: Amounts[], join: (a: number, b: number) => number): Amounts {
  const result: Amounts = {}
  for (const amounts of all)
    for (const [name, amount] of Object.entries(amounts)) result[name] = join(result[name] ?? 0, amount)
  return result
}

/** For messages: sizes are rounded to two places. */
export function showQuantity(resource: string, amount: number): string {
  if (!/memory$|storage$|hugepages-/.test(resource))
    return amount > 0 && amount < ONE ? `${amount}m` : String(amount / ONE)
  const bytes = amount / ONE
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), BINARY_PREFIXES.length - 1)
  return `${Number((bytes / 1024 ** power).toFixed(2))}${power > 0 ? `${BINARY_PREFIXES[power]}i` : ''}`
}
