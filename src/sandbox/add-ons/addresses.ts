// Stands in for a cloud's load balancers and for an ingress controller.
import { INGRESSES, type Resource, SERVICES } from '../../kube/resources.ts'
import { mapsAt, textAt } from '../../manifest/json.ts'
import type { KubeObject } from '../../manifest/object.ts'
import { INGRESS_ADDRESS, loadBalancerAddress } from '../network.ts'
import { AS_SANDBOX, type Simulation } from '../simulation.ts'

export function simulateAddresses(simulation: Simulation): void {
  function assign(kind: Resource, addressFor: (object: KubeObject) => string | undefined): void {
    simulation.control(kind, async (object) => {
      if (!object || mapsAt(object, 'status', 'loadBalancer', 'ingress').length > 0) return undefined
      const ip = addressFor(object)
      if (!ip) return undefined
      const status = { loadBalancer: { ingress: [{ ip }] } }
      await simulation.client.update(kind, { ...object, status }, { ...AS_SANDBOX, subresource: 'status' })
      return undefined
    })
  }

  let assigned = 0
  assign(SERVICES, (service) =>
    textAt(service, 'spec', 'type') === 'LoadBalancer' ? loadBalancerAddress(assigned++) : undefined,
  )
  assign(INGRESSES, () => INGRESS_ADDRESS)
}
