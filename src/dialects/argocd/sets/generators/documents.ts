import { Failure } from '../../../../delivery/failure.ts'
import { clipped } from '../../../../delivery/words.ts'
import { isMap, type Json, type JsonMap, textAt } from '../../../../manifest/json.ts'
import { parseYaml } from '../../../../manifest/yaml.ts'

/** Only the first counts, as in Argo CD. */
export function firstDocument(text: string, name: string): Json | undefined {
  return parseYaml(text, name)[0]?.value
}

/** Each with its label, such as `elements[2] (web)`. */
export function mapsIn(list: Json[], name: string): { label: string; parameters: JsonMap }[] {
  return list.map((item, index) => {
    const parameters = item ?? {}
    if (!isMap(parameters)) throw new Failure(`${name}[${index}] must be a map of parameters`)
    const known = textAt(parameters, 'name') ?? textAt(parameters, 'cluster')
    return { label: `${name}[${index}]${known ? ` (${clipped(known, 63)})` : ''}`, parameters }
  })
}
