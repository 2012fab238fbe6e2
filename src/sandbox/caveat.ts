/** For every output that rests on the sandbox. */
export const SANDBOX_CAVEAT =
  'The control plane is real and the nodes are simulated: no image is pulled and no container runs. ' +
  'Volumes, addresses and autoscalers are simulated too, admission webhooks are never called, ' +
  'conversion webhooks change only apiVersion, and aggregated APIs serve nothing.'
