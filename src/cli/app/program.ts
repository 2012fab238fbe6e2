// `lading app`, with the names and flags of `argocd app`.
import { type Command, Option } from 'commander'
import {
  credentialOption,
  duration,
  examples,
  outputOption,
  pairs,
  repeated,
  sourceOptions,
  wholeNumber,
} from '../flags.ts'

const NAME = 'an Application: NAME, or NAMESPACE/NAME'

export function addAppCommands(app: Command): void {
  const timeout = (): Option =>
    new Option('--timeout <duration>', 'how long to wait; 0 for no limit')
      .argParser(duration)
      .default(600_000, '10m')
  const selector = (): Option => new Option('-l, --selector <labels>', 'choose Applications by label')
  app.addHelpText('after', examples('lading app list'))

  app
    .command('list')
    .description('List Applications')
    .addOption(selector())
    .option('-p, --project <name>', 'only those in this project', repeated)
    .option('-r, --repo <url>', 'only those from this repository')
    .option('-A, --all-namespaces', 'in every namespace')
    .addOption(outputOption('wide', 'name'))
    .addHelpText('after', examples('lading app list -l team=shop'))
    .action(async (_flags, command) => (await import('./list.ts')).list(command.optsWithGlobals()))

  app
    .command('get')
    .description('Show an Application, its conditions and its objects')
    .argument('<name>', NAME)
    .option('--refresh', 'ask its sources again first')
    .option('--hard-refresh', 'and render them again')
    .option('--show-operation', 'show each step of the last sync')
    .addOption(timeout())
    .addOption(outputOption('wide'))
    .addHelpText('after', examples('lading app get web --refresh'))
    .action(async (name, _flags, command) => (await import('./get.ts')).get(name, command.optsWithGlobals()))

  specOptions(app.command('create'))
    .description('Create an Application, from flags or from a file')
    .argument('[name]', NAME)
    .option('-f, --file <file>', 'a file of Applications, or - for standard input; flags change what it says')
    .option('--upsert', 'replace the spec of one that exists')
    .option('-l, --label <key=value>', 'a label', pairs)
    .option('--annotations <key=value>', 'an annotation', pairs)
    .option('--set-finalizer', 'delete its objects when it is deleted, even by kubectl')
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples(
        'lading app create web --repo https://git.example.com/shop.git --path web \\\n    --dest-namespace shop --sync-policy automated --sync-option CreateNamespace=true',
      ),
    )
    .action(async (name, _flags, command) =>
      (await import('./create.ts')).create(name, command.optsWithGlobals()),
    )

  app
    .command('sync')
    .description('Bring the cluster to what the source says, and wait for the sync to end')
    .argument('[name...]', NAME)
    .addOption(selector())
    .option('--prune', 'delete objects that have left the source')
    .option('--dry-run', 'ask the API server what would happen, and change nothing')
    .option('--revision <revision>', 'sync to this revision in place of the target')
    .option('--resource <group:kind:name>', 'only this object; the name may be NAMESPACE/NAME', repeated)
    .addOption(new Option('--strategy <name>', '"apply" skips hooks').choices(['hook', 'apply']))
    .option('--retry-limit <count>', 'how often to try again after a failure', wholeNumber(-1, 1e6))
    .option('--async', 'do not wait')
    .addOption(timeout())
    .addOption(outputOption('wide'))
    .addHelpText(
      'after',
      examples('lading app sync web --prune', 'lading app sync web --resource apps:Deployment:web'),
    )
    .action(async (names, _flags, command) =>
      (await import('./sync.ts')).sync(names, command.optsWithGlobals()),
    )

  app
    .command('wait')
    .description('Wait until Applications are Synced and Healthy, with no sync running')
    .argument('[name...]', NAME)
    .addOption(selector())
    .option('--sync', 'wait for Synced')
    .option('--health', 'wait for Healthy')
    .option('--suspended', 'wait for Suspended')
    .option('--degraded', 'wait for Degraded')
    .option('--operation', 'wait for the running sync to end')
    .option('--delete', 'wait until it is gone')
    .addOption(timeout())
    .addOption(outputOption('wide'))
    .addHelpText('after', examples('lading app wait web --health --timeout 5m'))
    .action(async (names, _flags, command) =>
      (await import('./wait.ts')).wait(names, command.optsWithGlobals()),
    )

  sourceOptions(app.command('diff'))
    .description('Show what a sync would change. Exits with 1 if anything would')
    .argument('<name>', NAME)
    .option('--revision <revision>', 'compare this revision in place of the target')
    .option('--repo <url=folder>', 'read a repository from a local folder, as it is on disk', pairs)
    .option('--exit-code', 'set to false to exit with 0 either way', true)
    .addOption(credentialOption())
    // It always reads the source afresh.
    .addOption(new Option('--refresh').hideHelp())
    .addOption(new Option('--hard-refresh').hideHelp())
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples('lading app diff web', 'lading app diff web --repo https://git.example.com/shop.git=.'),
    )
    .action(async (name, _flags, command) =>
      (await import('./diff.ts')).diff(name, command.optsWithGlobals()),
    )

  app
    .command('confirm-deletion')
    .description('Answer the deletions that an Application is holding')
    .argument('<name>', NAME)
    .option('--keep', 'leave the objects running, and stop tracking them')
    .addHelpText(
      'after',
      examples('lading app confirm-deletion web', 'lading app confirm-deletion web --keep'),
    )
    .action(async (name, _flags, command) =>
      (await import('./confirm-deletion.ts')).confirmDeletion(name, command.optsWithGlobals()),
    )

  app
    .command('regenerate')
    .description(
      'Release the generated values that are being held, so that its charts and plugins render afresh',
    )
    .argument('<name>', NAME)
    .option(
      '--rotate',
      'hide the cluster from that render too, so that even values kept by lookup are made anew',
    )
    .addHelpText('after', examples('lading app regenerate web'))
    .action(async (name, _flags, command) =>
      (await import('./regenerate.ts')).regenerate(name, command.optsWithGlobals()),
    )

  app
    .command('delete')
    .description('Delete Applications and the objects that they made')
    .argument('[name...]', NAME)
    .addOption(selector())
    .option('--cascade', 'set to false to leave the objects running', true)
    .addOption(
      new Option('-p, --propagation-policy <policy>', 'how objects are deleted')
        .choices(['foreground', 'background'])
        .default('foreground'),
    )
    .option('-y, --yes', 'do not ask on a terminal')
    .option('--wait', 'wait until it is gone')
    .addOption(timeout())
    .addHelpText('after', examples('lading app delete web --wait', 'lading app delete web --cascade=false'))
    .action(async (names, _flags, command) =>
      (await import('./delete.ts')).remove(names, command.optsWithGlobals()),
    )
}

function specOptions(command: Command): Command {
  return command
    .option('--project <name>', 'its project (default: default)')
    .option('--repo <url>', 'the repository')
    .option('--path <folder>', 'the folder in it')
    .option('--helm-chart <name>', 'the chart, in a Helm repository')
    .option('--revision <revision>', 'a branch, tag, commit or version range (default: HEAD)')
    .option('--dest-server <url>', 'the cluster (default: the one that Lading runs against)')
    .option('--dest-name <name>', 'the cluster, by name')
    .option('--dest-namespace <name>', 'the namespace for objects that name none')
    .addOption(
      new Option('--sync-policy <policy>', 'whether to sync without being asked').choices([
        'manual',
        'none',
        'automated',
        'auto',
        'automatic',
      ]),
    )
    .option('--auto-prune', 'let automatic syncs delete what has left the source')
    .option('--self-heal', 'undo hand edits')
    .option('--allow-empty', 'let an automatic sync delete every object')
    .option('--sync-option <option>', 'such as CreateNamespace=true; a leading ! removes it', repeated)
    .option('--sync-retry-limit <count>', 'how often to try again after a failure', wholeNumber(-1, 1e6))
    .option('--revision-history-limit <count>', 'how many syncs to remember', wholeNumber(0, 1000))
    .option('--directory-recurse', 'read subfolders too')
    .option('--directory-include <glob>', 'read only these files')
    .option('--directory-exclude <glob>', 'leave these files out')
    .option('--release-name <name>', "Helm's release name")
    .option('--values <file>', 'a Helm values file in the repository', repeated)
    .option('--values-literal-file <file>', 'a local file of Helm values, copied into the Application')
    .option('--helm-set <key=value>', 'a Helm parameter', pairs)
    .option('-p, --parameter <key=value>', 'the same as --helm-set', pairs)
    .option('--helm-set-string <key=value>', 'a Helm parameter that is always a string', pairs)
    .option('--helm-skip-crds', "leave out the chart's crds folder")
    .option('--kustomize-image <image>', 'such as web=registry.example.com/web:1.2', repeated)
    .option('--nameprefix <text>', "Kustomize's name prefix")
    .option('--namesuffix <text>', "Kustomize's name suffix")
    .option('--config-management-plugin <name>', 'render with this plugin')
}
