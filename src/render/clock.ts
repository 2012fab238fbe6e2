// Two renders made in the same second agree on `now`. A Go program's clock cannot be set from outside,
// but its time zone can, and one this far from UTC changes every part of a local date and time.
const OFFSET_SECONDS = 400 * 86_400 + 3600 + 60 + 1

/** A zone file (RFC 8536, version 1) with one offset and no transitions. */
export const SKEWED_ZONE: Buffer = ((): Buffer => {
  const file = Buffer.alloc(54)
  file.write('TZif')
  const [types, nameBytes, offset, name] = [36, 40, 44, 50]
  file.writeUInt32BE(1, types)
  file.writeUInt32BE(4, nameBytes)
  file.writeInt32BE(OFFSET_SECONDS, offset)
  file.write('UTC', name)
  return file
})()
