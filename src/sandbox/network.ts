// The sandbox's addresses. They appear in objects only: nothing listens on them and nothing dials them.
export const SERVICE_RANGE = '10.96.0.0/16'
export const KUBELET_PORT = 10250

const NODE_PREFIX = '10.240.0.'
/** Reserved for documentation by RFC 5737. */
const EXTERNAL_PREFIX = '203.0.113.'

export const INGRESS_ADDRESS = `${EXTERNAL_PREFIX}1`

export function nodeAddress(index: number): string {
  return `${NODE_PREFIX}${index + 1}`
}

export function isNodeAddress(host: string): boolean {
  return host.startsWith(NODE_PREFIX)
}

export function podAddress(serial: number): string {
  return `10.244.${Math.floor(serial / 254) % 256}.${(serial % 254) + 1}`
}

export function loadBalancerAddress(serial: number): string {
  return `${EXTERNAL_PREFIX}${(serial % 253) + 2}`
}
