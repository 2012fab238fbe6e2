// npm run bench                 the short cases
// npm run bench:full            the long ones too
// npm run bench:full -- NAME    one case, which the longest must be
// --scale 0.1 runs the cases about large fleets at a tenth of their size.
// Exits with 1 if a bound is missed or a case does not complete, and with 2 for an unknown name.
import { parseArgs } from 'node:util'
import { messageOf } from '../src/delivery/failure.ts'
import type { Case } from './case.ts'
import { burst } from './cases/burst.ts'
import { causes } from './cases/causes.ts'
import { chain } from './cases/chain.ts'
import { chart } from './cases/chart.ts'
import { costs } from './cases/costs.ts'
import { diff } from './cases/diff.ts'
import { fleet1000 } from './cases/fleet-1000.ts'
import { fleet10000, fleet10000Headless, raw10000 } from './cases/fleet-10000.ts'
import { fleet } from './cases/fleet.ts'
import { imageBuilds } from './cases/image-builds.ts'
import { fluxImages } from './cases/images-flux.ts'
import { images } from './cases/images.ts'
import { kustomizations } from './cases/kustomizations.ts'
import { largeApp } from './cases/large-app.ts'
import { parity } from './cases/parity.ts'
import { receipts } from './cases/receipts.ts'
import { release } from './cases/release.ts'
import { replicas } from './cases/replicas.ts'
import { sets } from './cases/sets.ts'
import { slow } from './cases/slow.ts'
import { soak } from './cases/soak.ts'
import { store, storeScale } from './cases/store.ts'
import { idleServer, ui } from './cases/ui.ts'
import { unmanaged } from './cases/unmanaged.ts'
import { waves } from './cases/waves.ts'
import { why } from './cases/why.ts'
import { hasFailed, type Result, toReport } from './report.ts'
import { withRig } from './rig/rig.ts'

const CASES: Case[] = [
  fleet,
  chart,
  diff,
  waves,
  causes,
  why,
  release,
  chain,
  kustomizations,
  images,
  fluxImages,
  imageBuilds,
  store,
  storeScale,
  receipts,
  parity,
  sets,
  idleServer,
  ui,
  fleet1000,
  unmanaged,
  largeApp,
  slow,
  burst,
  costs,
  replicas,
  fleet10000,
  fleet10000Headless,
  raw10000,
  soak,
]

const { values, positionals: names } = parseArgs({
  options: { full: { type: 'boolean' }, scale: { type: 'string', default: '1' } },
  allowPositionals: true,
})

const unknown = names.find((name) => !CASES.some((known) => known.name === name))
if (unknown !== undefined) {
  console.error(`There is no case "${unknown}". The cases are:`)
  for (const { name, summary } of CASES) console.error(`  ${name.padEnd(16)}${summary}`)
  process.exit(2)
}

const scale = Number(values.scale)
if (!(scale > 0 && Number.isFinite(scale))) {
  console.error(`--scale is "${values.scale}". Give a number above 0, such as 0.1.`)
  process.exit(2)
}
const scaled = (amount: number): number => Math.ceil(amount * scale)

const chosen = CASES.filter(({ name, long, onlyByName }) =>
  names.length > 0 ? names.includes(name) : !onlyByName && (values.full || !long),
)
const results: Result[] = []
for (const { name, summary, run } of chosen) {
  console.error(`${name}: ${summary}…`)
  try {
    results.push({ name, figures: await withRig((rig) => run(rig, scaled)) })
  } catch (error) {
    console.error(`${name} did not complete: ${messageOf(error)}`)
    results.push({ name })
  }
}

console.log(toReport(results))
if (scale !== 1) console.log(`\nRun with --scale ${scale}. The bounds are those of the full size.`)
console.error(`\nTook ${Math.round(process.uptime())} s.`)
process.exitCode = results.some(hasFailed) ? 1 : 0
