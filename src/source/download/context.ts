import type { Http } from '../../oci/http.ts'
import type { Limits } from '../limits.ts'
import type { Shelf } from './shelf.ts'

/** What all downloaded sources share. */
export interface DownloadContext {
  http: Http
  shelf: Shelf
  limits: Limits
}
