/** A renderer that the administrator has added. */
export interface Plugin {
  name: string
}
