/** One reason why what a writer's schema allows cannot be read. */
export interface Conflict {
  readonly kind: 'field' | 'symbols' | 'branch' | 'type' | 'name' | 'size' | 'meaning'
  /** Such as `Order.lines[].price`. */
  readonly path: string
  /** What each schema has there. */
  readonly written: string
  readonly read: string
}
