import { expect, test } from 'vitest'
import { memoryTree } from '../../test/support/memory-tree.ts'
import { type InputFile, Inputs } from './inputs.ts'

const tree = memoryTree({
  'a/b/file': 'text',
  'empty/other': '',
  'a/to-file': { link: 'b/file' },
  chain: { link: 'a/to-file' },
  deep: { link: 'a/b' },
  detour: { link: 'empty/../a/b/file' },
  'back-from-deep': { link: 'deep/../to-file' },
  'a/root': { link: '..' },
  'above-root': { link: 'a/root/../a' },
  absolute: { link: '/a/b/file' },
  loop: { link: 'loop' },
  dangling: { link: 'nothing' },
})
const find = (path: string) => new Inputs(tree).find('', path, 'it')

test.each(['a/b/file', './a//b/../b/file', 'chain', 'deep/file', 'detour', 'back-from-deep', 'a/root/chain'])(
  '%s leads to the file',
  async (path) => expect(await find(path)).toMatchObject({ type: 'file', path: 'a/b/file' }),
)

test.each(['nothing', 'dangling', 'a/b/file/below'])('%s leads to nothing', async (path) => {
  expect(await find(path)).toBeUndefined()
})

test.each([
  ['..', 'it leads outside the repository'],
  ['a/../../repository/a', 'it leads outside the repository'],
  ['/a', 'it is an absolute path'],
  ['absolute', 'through the link absolute'],
  ['above-root', 'through the link a/root'],
  ['loop', 'a loop of links'],
])('S1: %s is refused', async (path, message) => {
  await expect(find(path)).rejects.toThrow(message)
})

test('the links and folders on the way are kept, so that the same path works on disk', async () => {
  const inputs = new Inputs(tree)
  await inputs.find('', 'detour', 'it')
  await inputs.find('', 'dangling', 'it')
  expect([...inputs.links]).toEqual([['detour', 'empty/../a/b/file']])
  expect([...inputs.folders]).toEqual(['empty', '', 'a', 'a/b'])
})

test('a file cannot be read without being part of the key', async () => {
  const inputs = new Inputs(tree)
  const file = (await inputs.find('', 'chain', 'it')) as InputFile
  expect(() => inputs.read(file)).toThrow('without being an input')
  inputs.add(file)
  expect(String(await inputs.read(file))).toBe('text')
})

test('too many files, or too many bytes, are refused before any is read', () => {
  const add = (count: number, size: number) => () => {
    const inputs = new Inputs(tree)
    for (let n = 0; n < count; n++) inputs.add({ type: 'file', path: `f${n}`, digest: 'd', size })
  }
  expect(add(20_001, 1)).toThrow('more than 20000 files, which is the limit')
  expect(add(101, 2 ** 20)).toThrow('more than 100 MiB, which is the limit')
})
