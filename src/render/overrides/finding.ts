export interface IneffectiveOverride {
  /** `image.tag`, or the Kustomize image's name. */
  name: string
  /** Where it was written: one of the recipe's origins, or the values file. */
  origin: string
  /** Of a key in a values file, from 1. */
  line?: number
  /** The key or image name that would work. Absent if none does, or if several might be meant. */
  suggestion?: string
  /** Says all of the above. It never holds a parameter's value, except an image's name. */
  message: string
}

export interface Findings {
  ineffective: IneffectiveOverride[]
  /** The names of overrides that the limit on renders left undecided. */
  unchecked: string[]
}

/** What to do about an override. */
export interface Advice {
  suggestion?: string
  /** One sentence. */
  sentence?: string
}

/** The origin of overrides for which the recipe names none. */
export const UNNAMED_ORIGIN = "the source's options"

export function finding(
  subject: Pick<IneffectiveOverride, 'name' | 'origin' | 'line'>,
  statement: string,
  { suggestion, sentence }: Advice = {},
): IneffectiveOverride {
  return {
    ...subject,
    ...(suggestion && { suggestion }),
    message: sentence ? `${statement} ${sentence}` : statement,
  }
}

/** `"a", "b" or "c"`. */
export function anyOf(names: string[]): string {
  const quoted = names.map((name) => `"${name}"`)
  return [quoted.slice(0, -1).join(', '), quoted.at(-1)].filter(Boolean).join(' or ')
}
