/** The registry's names. A transitive one counts every earlier version, and not only the last. */
export const LEVELS = [
  'FULL_TRANSITIVE',
  'FULL',
  'BACKWARD_TRANSITIVE',
  'BACKWARD',
  'FORWARD_TRANSITIVE',
  'FORWARD',
  'NONE',
] as const
export type Level = (typeof LEVELS)[number]
