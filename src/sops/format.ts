import { decodeText } from '../manifest/yaml.ts'

export type Format = 'yaml' | 'json' | 'dotenv' | 'ini' | 'binary'

/** A binary file is encrypted as JSON with the one field `data`. */
const MARKERS: [Format, RegExp][] = [
  ['json', /"mac": ?"ENC\[/],
  ['dotenv', /^sops_mac=ENC\[/m],
  ['ini', /^mac *= *ENC\[/m],
  ['yaml', /^ +mac: ["']?ENC\[/m],
]

/** The format in which it is written, if it is encrypted at all. */
export function encryptedAs(content: Buffer): Format | undefined {
  if (!content.includes('ENC[AES256_GCM,')) return undefined
  const text = decodeText(content)
  return MARKERS.find(
    ([format, marker]) => marker.test(text) && (format !== 'json' || /^\s*\{/.test(text)),
  )?.[0]
}

export function formatOfName(name: string): Format {
  if (/\.ya?ml$/.test(name)) return 'yaml'
  if (/\.(?:dockerconfig)?json$/.test(name)) return 'json'
  return name.endsWith('.env') ? 'dotenv' : name.endsWith('.ini') ? 'ini' : 'binary'
}
