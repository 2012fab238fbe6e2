// What Helm cannot judge. The language and the functions are compared with it in test/local/template-helm.test.ts.
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { onText } from './functions.ts'
import { SPRIG } from './sprig/sprig.ts'
import { ZONED_DATES } from './sprig/zoned-dates.ts'
import {
  type Data,
  compileTemplate,
  renderTemplate,
  stringMap,
  struct,
  TemplateError,
  type TemplateOptions,
} from './template.ts'
import { YAML_TEXT } from './yaml.ts'

const render = (text: string, data: Data = {}, options: TemplateOptions = {}) =>
  renderTemplate(text, data, { functions: SPRIG, ...options })

describe('structs', () => {
  const change = struct('update.Change', { OldValue: '1.0', NewValue: '1.10' })
  const id = (Kind: string, Name: string) => struct('update.ObjectIdentifier', { Kind, Name })
  const objects = new Map(
    [id('Job', 'a'), id('Deployment', 'z'), id('Deployment', 'b')].map((key) => [key, [change]]),
  )
  const data = struct('Data', {
    Owner: struct('Name', { Namespace: 'shop', Name: 'web' }, { String: () => 'shop/web' }),
    Changed: struct('Result', {}, { Changes: () => [change], Objects: () => objects }),
  })

  test.for([
    [
      '{{ .Owner }} {{ .Owner.Name }} {{ printf "%q" .Owner }} {{ list .Owner }}',
      'shop/web web "shop/web" [shop/web]',
    ],
    [
      '{{ .Changed.Changes }} {{ printf "%+v" .Changed.Changes }}',
      '[{1.0 1.10}] [{OldValue:1.0 NewValue:1.10}]',
    ],
    ['{{ toJson .Changed.Changes }}', '[{"OldValue":"1.0","NewValue":"1.10"}]'],
    [
      '{{ range $id, $_ := .Changed.Objects }}{{ $id.Kind }}/{{ $id.Name }} {{ end }}',
      'Deployment/b Deployment/z Job/a ',
    ],
    ['{{ range $id, $_ := .Changed.Objects }}{{ len (index $.Changed.Objects $id) }}{{ end }}', '111'],
    ['{{ if .Changed }}{{ eq .Owner .Owner }}{{ end }}', 'true'],
  ])('%s', ([text, expected]) => expect(render(text, data)).toBe(expected))

  test('a field that is not there is an error that lists those that are', () => {
    expect(() => render('{{ .Changed.Images }}', data)).toThrow(
      "can't evaluate field Images in type Result, which has Changes, Objects",
    )
  })
})

describe('missing keys', () => {
  const data = { any: {}, texts: stringMap({}) }
  const text = '{{ .any.x }}|{{ .texts.x }}|{{ index .texts "x" }}'

  test('print as in Go under each option', () => {
    expect(render(text, data)).toBe('<no value>|<no value>|')
    expect(render('{{ .x.y.z }}', data, { missingKey: 'invalid' })).toBe('<no value>')
    expect(render(text, data, { missingKey: 'zero' })).toBe('<no value>||')
    expect(() => render(text, data, { missingKey: 'error' })).toThrow('1:4: map has no entry for key "x"')
    expect(render('{{ index .any "x" | default 1 }}', data, { missingKey: 'error' })).toBe('1')
  })
})

describe('data', () => {
  test('is printed as it is, and never evaluated', () => {
    const tricky = fc.constantFrom('{{ fail "ran" }}', '%s', '$&', '1.10', '1e3', '010', '\ufeff')
    const texts = fc.array(fc.oneof(tricky, fc.string({ unit: 'grapheme' }))).map((parts) => parts.join(''))
    fc.assert(
      fc.property(texts, (tag) => render('{{ .tag }}{{ printf "%s" .tag }}', { tag }) === tag + tag),
      { seed: 1 },
    )
  })

  test.for(['constructor', '__proto__', 'toString', 'length'])('has %s as a key like any other', (key) => {
    expect(render(`{{ .${key} }} {{ hasKey . "${key}" }}`)).toBe('<no value> false')
    expect(render(`{{ .${key} }}`, JSON.parse(`{"${key}":"x"}`))).toBe('x')
    expect(render(`{{ merge dict (fromJson \`{"${key}":{"a":1}}\`) }}`)).toBe(`map[${key}:map[a:1]]`)
    for (const of of [struct('T', {}), [], 'text'])
      expect(() => render(`{{ .${key} }}`, of)).toThrow("can't evaluate field")
    expect(() => renderTemplate(`{{ ${key} }}`, {})).toThrow(`function "${key}" not defined`)
  })

  test('is not changed by a template', () => {
    const data = { labels: { a: 'b' } }
    expect(render('{{ set .labels "a" "c" }}', data)).toBe('map[a:c]')
    expect(data).toEqual({ labels: { a: 'b' } })
  })
})

describe('functions', () => {
  test("are only Go's own unless a table is given, which can be extended", () => {
    expect(() => renderTemplate('{{ upper "a" }}', {})).toThrow('function "upper" not defined')
    expect(renderTemplate('{{ slice "abcdef" 1 3 }} {{ slice . 1 }}', [1, 2])).toBe('bc [2]')
    expect(() => renderTemplate('{{ slice "abc" 0 7 }}', {})).toThrow('index out of range: 7')
    const functions = new Map([...SPRIG, ['plain', onText((text) => text.replace('é', 'e'))]])
    expect(render('{{ "café" | plain | upper }}', {}, { functions })).toBe('CAFE')
  })

  test.for(['env', 'expandenv', 'getHostByName', 'now', 'ago', 'randInt', 'genCA', 'date'])(
    '%s is refused by name',
    (name) => {
      expect(() => compileTemplate(`{{ if false }}{{ ${name} }}{{ end }}`, { functions: SPRIG })).toThrow(
        `1:18: function "${name}" is not supported: `,
      )
    },
  )

  test('printf refuses the verbs that it lacks', () => {
    for (const call of ['"%#v" list', '"%p" .', '"%x" 1.5'])
      expect(() => render(`{{ printf ${call} }}`)).toThrow('is not supported')
  })

  test('fail only with a TemplateError, whatever they are given', () => {
    const argument = fc.constantFrom(
      '""',
      '"é%\\xff"',
      '"(2006"',
      '-1',
      '0',
      '2',
      '1e308',
      '9223372036854775807',
      'nil',
      'true',
      '.',
      '(list 1 nil)',
      '(round 1 999)',
    )
    const argumentLists = fc.sample(fc.array(argument, { maxLength: 3 }), { seed: 1, numRuns: 40 })
    const functions = new Map([...SPRIG, ...Object.entries({ ...ZONED_DATES, ...YAML_TEXT })])
    const crashes = [...functions.keys()].flatMap((name) =>
      argumentLists.flatMap((args) => {
        try {
          render(`{{ ${name} ${args.join(' ')} }}`, {}, { functions })
          return []
        } catch (error) {
          return error instanceof TemplateError ? [] : [`${name} ${args.join(' ')}: ${String(error)}`]
        }
      }),
    )
    expect(crashes).toEqual([])
  })
})

describe('errors name the place and the cause', () => {
  test.for([
    ['a\r\n  {{ if .a }}\r\nb', 'message:2:6: {{if}} has no {{end}}'],
    ['é {{ .a', 'message:1:3: unclosed action'],
    ['{{ .my-key }}', 'message:1:7: bad character "-" after .my; read a key with a dash by `index`'],
    ['\n{{ 1 | upper }}', 'message:2:8: error calling upper: wrong type for value; expected string; got int'],
    ['{{ define "a" }}\n{{ fail "né" }}{{ end }}{{ template "a" }}', 'message:2:4: error calling fail: né'],
  ])('%j', ([text, message]) => expect(() => render(text, {}, { name: 'message' })).toThrow(message))
})

describe('limits', () => {
  const big = '(repeat 100000 "a")'
  test.for([
    ['{{ range 9223372036854775807 }}{{ end }}', 'steps'],
    ['{{ range 2000 }}{{ range 2000 }}{{ end }}{{ end }}', 'steps'],
    ['{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}', 'deep'],
    [
      '{{ define "a" }}{{ with . }}{{ template "a" sub . 1 }}{{ template "a" sub . 1 }}{{ end }}{{ end }}{{ template "a" 60 }}',
      'steps',
    ],
    ['{{ $x := "a" }}{{ range 60 }}{{ $x = print $x $x }}{{ end }}', 'larger'],
    ['{{ $x := list }}{{ range 60 }}{{ $x = list $x $x }}{{ end }}{{ $x }}', 'steps'],
    ['{{ $x := dict }}{{ set $x "x" $x | toJson }}', 'holds itself'],
    ['{{ range 100000 }}more than ten bytes{{ end }}', 'larger'],
    ['{{ repeat 9999999999 "a" }}', 'larger'],
    ['{{ until 9999999999 }}', 'steps'],
    ['{{ regexMatch (repeat 80 `(?i)[a-\\x{10fff}]`) "" }}', 'steps'],
    ['{{ until 20000 | uniq }}', 'steps'],
    [`{{ replace "" ${big} ${big} }}`, 'larger'],
    [`{{ regexReplaceAllLiteral "" ${big} ${big} }}`, 'larger'],
    [`{{ regexFindAll "a.*z|a" ${big} -1 }}`, 'steps'],
    [`{{ printf (repeat 10000 "%[1]s") ${big} }}`, 'steps'],
    ['{{ printf "%999999d" (until 10000) }}', 'steps'],
    ['{{ printf (repeat 600 "%999999[1]T") 1 }}', 'steps'],
    ['{{ printf (repeat 600 "%999999[1]v") nil }}', 'steps'],
    [`{{ ${'('.repeat(5000)}1${')'.repeat(5000)} }}`, 'deep'],
    ['{{ if 1 }}'.repeat(5000), 'deep'],
    [`{{ if 0 }}${'{{ else if 0 }}'.repeat(5000)}{{ end }}`, 'deep'],
    [
      '{{ repeat 50000 "[" | cat (repeat 50000 "]") | splitList " " | reverse | join "" | fromJson }}',
      'deep',
    ],
  ])('stop template %#', ([text, reason]) => {
    expect(() => render(text)).toThrow(new RegExp(`^template:1:\\d+: .*${reason}`))
  })

  test('leave room for a pattern that would backtrack, and for thousands of changes', () => {
    expect(render('{{ regexMatch "^(a+)+$" (print (repeat 5000 "a") "!") }}')).toBe('false')
    const changes = Array.from({ length: 5000 }, (_, at) => ({ image: `registry.example/shop/web-${at}` }))
    const text = '{{ range $at, $_ := . }}{{ (index $ $at).image | base | printf "%-12s" }}{{ end }}'
    expect(render(text, changes)).toHaveLength(60_000)
    const gathered =
      '{{ $s := "" }}{{ $l := list }}{{ range . }}{{ $s = printf "%s%s" $s .image }}{{ $l = append $l .image }}{{ end }}'
    expect(render(`${gathered}{{ eq $s (join "" $l) }}`, changes.slice(0, 1000))).toBe('true')
  })
})
