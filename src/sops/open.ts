// One encrypted file or object, from end to end.
import { dig, type JsonMap, textAt } from '../manifest/json.ts'
import { dataKeyOf, NoKey } from './data-key.ts'
import { type Decrypted, decryptValues, maskValues } from './decrypt.ts'
import type { Format } from './format.ts'
import type { Keys } from './keys.ts'
import { type Document, readDocuments, toDocument } from './read.ts'
import { type Branch, fromJson, toJsonValue } from './tree.ts'
import { writeDocuments } from './write.ts'

export interface Opening {
  keys: Keys
  checkMac: boolean
  /** What no key at hand opens is masked, and not an error. */
  mayMask: boolean
}

export interface Opened<T> {
  plain: T
  secrets: string[]
  /** Why its values are masked, if they are. */
  masked?: string
}

/** Undefined if it only mentions SOPS, as a ConfigMap that holds an encrypted file does. */
export async function openText(
  text: string,
  from: Format,
  to: Format,
  opening: Opening,
): Promise<(Opened<Buffer> & { holdsOnlySecrets: boolean }) | undefined> {
  const documents = readDocuments(text, from)
  if (!documents.some(({ metadata }) => metadata?.mac)) return undefined
  const { plain, ...rest } = await openDocuments(documents, opening)
  return { ...rest, plain: writeDocuments(plain, to), holdsOnlySecrets: plain.every(isSecret) }
}

export async function openObject(object: JsonMap, opening: Opening): Promise<Opened<JsonMap>> {
  const { plain, ...rest } = await openDocuments([toDocument(fromJson(object) as Branch)], opening)
  return { ...rest, plain: plain.map(toJsonValue)[0] as JsonMap }
}

async function openDocuments(
  documents: Document[],
  { keys, checkMac, mayMask }: Opening,
): Promise<Opened<Branch[]>> {
  const opened: Opened<Branch[]> = { plain: [], secrets: [] }
  for (const { metadata, contents } of asEncrypted(documents)) {
    let decrypted: Decrypted = { documents: contents, secrets: [] }
    try {
      if (metadata) decrypted = decryptValues(contents, metadata, await dataKeyOf(metadata, keys), checkMac)
    } catch (error) {
      if (!mayMask || !(error instanceof NoKey)) throw error
      decrypted.documents = maskValues(contents, asStored)
      opened.masked = error.message
    }
    opened.plain.push(...decrypted.documents)
    opened.secrets.push(...decrypted.secrets)
  }
  return opened
}

/** Documents that were encrypted together have the same MAC. Files that were joined afterwards do not. */
function asEncrypted(documents: Document[]): { metadata?: JsonMap; contents: Branch[] }[] {
  const files: ReturnType<typeof asEncrypted> = []
  for (const { metadata, content } of documents) {
    const last = files.at(-1)
    if (last && dig(last.metadata, 'mac') === dig(metadata, 'mac')) last.contents.push(content)
    else files.push({ metadata, contents: [content] })
  }
  return files
}

function asStored(text: string, [field]: string[], document: Branch): string {
  const isEncoded = field === 'binaryData' || (field === 'data' && isSecret(document))
  return isEncoded ? Buffer.from(text).toString('base64') : text
}

function isSecret({ items }: Branch): boolean {
  return (
    textAt(
      items.filter(({ key }) => key === 'kind').map(({ value }) => toJsonValue(value)),
      0,
    ) === 'Secret'
  )
}
