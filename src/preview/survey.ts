// Finds every application that some resources lead to, through apps of apps and sets of them.
import { posix, resolve } from 'node:path'
import { asFailure, Failure, sourceError } from '../delivery/failure.ts'
import type { Forecast, Making } from '../dialects/forecast.ts'
import type { Workshop } from '../engine/prepare.ts'
import { matchesGlob } from '../manifest/glob.ts'
import { digestOf } from '../manifest/json.ts'
import type { Manifest } from '../manifest/manifests.ts'
import { describe, type KubeObject } from '../manifest/object.ts'
import { warningsOf } from '../render/render.ts'
import { withMaskingsFolded } from '../sops/hooks.ts'
import type { Declared, Found, PreviewDialect, ReaderOptions } from './dialect.ts'
import { type Draft, type Studio, wantedOf } from './studio.ts'
import { walk } from './walk.ts'

export interface Application extends Declared {
  object: KubeObject
  /** Names it and where it was written, for messages. */
  title: string
  /** Every place that declares it with this very spec. */
  origins: string[]
  /** The application that delivers it, or its set. */
  parent?: Application
  /** With no element, the set no longer makes it and has not deleted it. */
  madeBy?: { maker: Maker; element?: string }
  /** Absent if it failed before its keys were known. */
  draft?: Draft
  failure?: Failure
}

/** A resource that delivers nothing, and only makes applications. */
export interface Maker extends Pick<Application, 'id' | 'object' | 'title' | 'origins' | 'parent'> {
  forecast: Forecast
}

export interface Survey {
  /** Parents come before their children. */
  applications: Application[]
  makers: Maker[]
  warnings: string[]
}

export interface SurveyOptions extends ReaderOptions {
  /** Patterns for the names of sets that are not expanded. */
  skipSet?: string[]
  /** What sets make is not followed further. */
  setsOnly?: boolean
  /** How many levels of applications are followed. A set is no level. */
  depth?: number
}

export interface Surveyor {
  dialect: PreviewDialect
  options: SurveyOptions
  studio: Studio
  workshop: Workshop
  /** Otherwise only those that may have children are rendered. */
  renderAll: boolean
  /** What stands already, which a set's policy may keep it from changing. */
  earlier?: Promise<Survey>
}

interface Sighting extends Found, Pick<Application, 'parent' | 'madeBy'> {
  where: string
}

/** A failure stays with its application, and stops no other. */
export async function survey(given: Manifest[], surveyor: Surveyor): Promise<Survey> {
  const first = await surveyFrom(given, surveyor)
  // A bootstrapped folder delivers its own resources, perhaps patched. They then count only as delivered.
  const superseded = new Set(
    first.applications.filter((each) => isSuperseded(each, first)).map(({ object }) => object),
  )
  return superseded.size === 0
    ? first
    : surveyFrom(
        given.filter(({ object }) => !superseded.has(object)),
        surveyor,
      )
}

function isSuperseded(written: Application, { applications }: Survey): boolean {
  if (written.parent || written.madeBy) return false
  const descends = ({ parent }: Application): boolean =>
    parent === written || (parent !== undefined && descends(parent))
  return applications.some(
    (other) =>
      other.id === written.id && other.lends && !descends(other) && readsFileOf(other.parent, written),
  )
}

function readsFileOf(reader: Application | undefined, written: Application): boolean {
  const file = resolve(written.origins[0] ?? '')
  const paths = reader?.draft?.parts.map(({ request }) => posix.join('/', request.recipe.path, '/')) ?? []
  return paths.some((path) => file.includes(path))
}

/** A bootstrapped folder that fails cannot complete its own resources, so their failures would only bury its own. */
export function firstFailures(applications: Application[]): Application[] {
  const failed = applications.filter(({ failure }) => failure)
  const roots = failed.filter((each) => each.lends && !each.parent && readsFileOf(each, each))
  return failed.filter(
    (each) => each.parent || roots.includes(each) || !roots.some((root) => readsFileOf(root, each)),
  )
}

async function surveyFrom(given: Manifest[], surveyor: Surveyor): Promise<Survey> {
  const { dialect, options } = surveyor
  const reader = dialect.reader(
    given.map(({ object }) => object),
    options,
    surveyor.workshop.sources,
  )
  const workshop = { ...surveyor.workshop, sources: reader.sources }
  const known = new Map<string, Application>()
  const namesakes = new Map<string, Application>()
  const makers = new Map<string, Promise<Maker>>()
  const warnings = [...reader.warnings]

  const titleOf = ({ object, where }: Sighting): string => `${object.kind} ${object.metadata.name} (${where})`
  const sift = (sightings: Sighting[]): Sighting[] => {
    for (const sighting of sightings) {
      reader.learn(sighting)
      const reason = reader.whyUnfollowed(sighting.object)
      if (reason) warnings.push(`${titleOf(sighting)} is not followed: ${reason}`)
    }
    return sightings.filter(({ object }) => reader.declares(object) || reader.making?.(object))
  }
  const admit = (sighting: Sighting, declared: Declared): Application | undefined => {
    const { object, origin, parent, madeBy } = sighting
    const { id, delivery } = declared
    // This ends cycles. One name with another spec may be meant for another cluster, so it is kept.
    const key = digestOf([id, object.spec, delivery.inputs, delivery.rules.version])
    known.get(key)?.origins.push(origin)
    if (known.has(key)) return undefined

    const title = titleOf(sighting)
    const namesake = namesakes.get(id)
    if (namesake) warnings.push(`${title} has the name of ${namesake.title} and another spec. Both are used`)
    const application = { ...declared, object, title, origins: [origin], parent, madeBy }
    namesakes.set(id, application)
    known.set(key, application)
    return application
  }

  const expand = async (sighting: Sighting, making: Making): Promise<Sighting[]> => {
    const { object, origin } = sighting
    if (options.skipSet?.some((pattern) => matchesGlob(pattern, object.metadata.name))) {
      warnings.push(`${titleOf(sighting)} is skipped, so nothing is known of its applications`)
      return []
    }
    const key = digestOf([making.id, object.spec])
    const same = makers.get(key)
    if (same) {
      const { origins } = await same
      origins.push(origin)
      return []
    }
    const expanding = makerOf({ ...sighting, title: titleOf(sighting) }, making, surveyor.earlier)
    makers.set(key, expanding)
    const maker = await expanding
    warnings.push(...maker.forecast.warnings.map((warning) => `${maker.title}: ${warning}`))
    return options.setsOnly ? [] : sightingsOf(maker)
  }

  await walk<Sighting, Declared | Making>(
    sift(given.map(({ object, file, line }) => ({ object, where: `${file}:${line}`, origin: file }))),
    {
      describe: titleOf,
      translate: async (sighting) => reader.making?.(sighting.object) ?? reader.translate(sighting),
      async visit(sighting, declared) {
        if ('forecast' in declared) return expand(sighting, declared)
        const application = admit(sighting, declared)
        if (!application) return []
        const children = sift(await childrenOf(application, { ...surveyor, workshop }))
        return depthOf(application) === options.depth ? [] : children
      },
    },
  )
  return { applications: [...known.values()], makers: await Promise.all(makers.values()), warnings }
}

/** 1 for one that is given, or that a given set makes. */
function depthOf({ parent }: Pick<Application, 'parent'>): number {
  return parent ? depthOf(parent) + 1 : 1
}

async function makerOf(
  { object, title, origin, parent }: Sighting & { title: string },
  making: Making,
  earlier: Surveyor['earlier'],
): Promise<Maker> {
  const { id } = making
  const namesakes = (await earlier)?.makers.filter((other) => other.id === id) ?? []
  const before = namesakes.find(({ origins }) => origins.includes(origin)) ?? namesakes[0]
  const forecast = await making.forecast(before?.forecast.made.map((made) => made.object) ?? [])
  return { id, object, title, origins: [origin], parent, forecast }
}

function sightingsOf(maker: Maker): Sighting[] {
  const { object: set, parent, origins, id, forecast } = maker
  return forecast.made.map(({ object, element }) => ({
    object,
    parent,
    madeBy: { maker, element },
    where: `${element ? `${element}, of` : 'left by'} ${set.kind} ${set.metadata.name}`,
    origin: `${origins[0]}:${id}`,
  }))
}

/** Whatever keeps a set from making all its applications. */
export function faultsOf({ forecast, object }: Maker): string[] {
  const faults = [...forecast.unsupported, ...forecast.problems]
  const advice = `. To do without the set, give --skip-set ${object.metadata.name}`
  return faults.map((fault, index) =>
    forecast.isBlind && index === faults.length - 1 ? fault.replace(/\.?$/, () => advice) : fault,
  )
}

async function childrenOf(
  parent: Application,
  { studio, workshop, renderAll }: Surveyor,
): Promise<Sighting[]> {
  try {
    if (parent.isUnfetched) throw sourceError(parent.delivery.invalid ?? '')
    const draft = await studio.draft(parent.delivery, workshop)
    parent.draft = draft
    if (!renderAll && !parent.lends && !(await draft.mayLeadOn())) return []
    const manifests = (await draft.render()).flatMap((generation) => generation.manifests)
    const { objects, hooks, skipped } = wantedOf(parent.delivery, manifests)
    const leftOut = skipped.flatMap(({ why, ...ref }) => (why ? `${describe(ref)} is left out: ${why}` : []))
    parent.warnings = [...new Set([...parent.warnings, ...warningsOf({}, manifests), ...leftOut])]
    return [...objects, ...hooks].map(({ object, file }) => ({
      object,
      parent,
      where: `${file}, from ${parent.object.metadata.name}`,
      origin: `${parent.origins[0]}:${parent.id}:${file}`,
    }))
  } catch (error) {
    parent.failure = asFailure(error)
    return []
  }
}

/** What the user should know of an application, though it can be rendered. */
export function warningsAbout({ title, warnings, draft, delivery }: Application): string[] {
  const ofRenders = draft?.parts.flatMap(({ render }) => render.warnings ?? []) ?? []
  return delivery.invalid
    ? []
    : withMaskingsFolded([...warnings, ...ofRenders]).map((warning) => `${title}: ${warning}`)
}
