// The commands and their flags. Each command's code is loaded only when it runs.
import { Command } from 'commander'
import manifest from '../../package.json' with { type: 'json' }
import { examples, wholeNumber } from './flags.ts'

export function createProgram(): Command {
  const program = new Command('lading')
    .description(manifest.description)
    .version(manifest.version)
    .showHelpAfterError('Run it with --help to see what it takes.')
    .exitOverride()

  program
    .command('sandbox')
    .description('Run a local cluster in the foreground: a real control plane with simulated nodes')
    .requiredOption('--kubeconfig-out <file>', 'where to write its kubeconfig once it is ready')
    .option('--nodes <count>', 'how many nodes to simulate', wholeNumber(1, 100), 1)
    .addHelpText('after', examples('lading sandbox --kubeconfig-out sandbox.yaml --nodes 3'))
    .action(async (flags) => (await import('./sandbox.ts')).sandbox(flags))

  return program
}
