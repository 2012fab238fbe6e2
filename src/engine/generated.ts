// The applied renders of one Delivery's charts and plugins, from which generated values are taken.
import { z } from 'zod'
import type { Delivery, DeliveryId } from '../delivery/delivery.ts'
import type { KubeClient } from '../kube/client.ts'
import { digestOf, isMap } from '../manifest/json.ts'
import type { Generation } from '../render/steady.ts'
import { Shelf, type ShelfOptions } from './shelf.ts'

const schema = z.object({
  version: z.literal(1),
  /** The last request to release the values that was acted on. */
  released: z.string().optional(),
  generations: z.array(z.custom<Generation>(isMap)),
})
type Stored = z.output<typeof schema>

export type GeneratedShelf = Shelf<Stored>

export function generatedShelf(
  client: KubeClient,
  namespace: string,
  options?: ShelfOptions,
): GeneratedShelf {
  return new Shelf(
    client,
    namespace,
    {
      name: 'generated',
      version: 1,
      schema,
      ifDeleted: 'the values are then read from the live objects',
    },
    options,
  )
}

export interface Held {
  generations: Generation[]
  /** Nothing was ever stored, so any live values are another tool's. */
  isFirst: boolean
  /** The user has asked for new values even where the chart would keep the live ones. */
  rotating: boolean
}

/** A failed sync leaves its generation beside the last good one. */
const GENERATIONS_KEPT = 8

export class GeneratedValues {
  readonly #shelf: GeneratedShelf
  readonly #id: DeliveryId
  /** Rises whenever what is stored changes, which outdates renders made from it. */
  epoch = 0
  #last: { generations: Generation[]; alone: boolean } | undefined

  constructor(shelf: GeneratedShelf, id: DeliveryId) {
    this.#shelf = shelf
    this.#id = id
  }

  /** Read each time it is needed, which is seldom, and not held in memory. */
  async held({ release }: Delivery): Promise<Held> {
    const { value } = await this.#shelf.read(await this.#shelf.head(this.#id))
    const releasing = value !== undefined && release !== undefined && release.token !== value.released
    return {
      generations: releasing ? [] : (value?.generations ?? []),
      isFirst: !value,
      rotating: releasing && release.rotate,
    }
  }

  /** Stores these. `alone`: they are wholly applied, so earlier ones can go. */
  async keep(generations: Generation[], { release }: Delivery, alone: boolean): Promise<void> {
    const last = this.#last
    const known =
      last?.generations.length === generations.length &&
      generations.every((one, index) => one === last.generations[index])
    if (generations.length === 0 || (known && (last.alone || !alone))) return

    const { value, version } = await this.#shelf.read(await this.#shelf.head(this.#id))
    const released = release?.token ?? value?.released
    const isOther = ({ inputKey }: Generation): boolean =>
      !generations.some((one) => one.inputKey === inputKey)
    const others = alone || released !== value?.released ? [] : (value?.generations ?? []).filter(isOther)
    // The oldest is the last that was wholly applied, and the likeliest to be gone back to.
    const kept = [
      ...others.slice(0, generations.length),
      ...others.slice(generations.length).slice(-GENERATIONS_KEPT),
      ...generations,
    ]
    const stored: Stored = { version: 1, released, generations: kept }
    if (digestOf(stored) !== digestOf(value)) {
      await this.#shelf.write(this.#id, JSON.stringify(stored), version)
      this.epoch++
    }
    this.#last = { generations, alone: others.length === 0 }
  }
}
