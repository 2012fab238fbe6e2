import type { DeliveryId } from '../../delivery/delivery.ts'
import type { Named } from '../../kube/client.ts'

/** The Application that declares a Delivery. */
export function applicationNamed(id: DeliveryId): Required<Named> {
  const [, , namespace = '', name = ''] = id.split('/')
  return { namespace, name }
}
