import type { Command } from 'commander'
import { examples, outputOption } from './flags.ts'

export function addHealthCommand(program: Command): void {
  program
    .command('health')
    .description('Judge the health of saved objects, with no cluster. Exits 1 unless all are healthy')
    .argument('<file...>', 'YAML or JSON, as kubectl get prints it, or - for standard input')
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples(
        'kubectl get deployments,certificates -o json | lading health -',
        'lading health saved.yaml -o json',
      ),
    )
    .action(async (files, flags) => (await import('./health.ts')).health(files, flags))
}
