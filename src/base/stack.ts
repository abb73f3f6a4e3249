import { fileURLToPath } from 'node:url'
import { CODE_FOLDER } from './package-files.js'

const WEIR_FOLDER = fileURLToPath(CODE_FOLDER)

/** The `at …` lines of an error's stack. */
function framesOf(error: unknown): string[] {
  const stack = error instanceof Error ? (error.stack ?? '') : ''
  return stack
    .split('\n')
    .filter((line) => /^\s+at /.test(line))
    .map((line) => line.trim())
}

export function isWeirFrame(frame: string): boolean {
  return frame.includes(WEIR_FOLDER)
}

/** The lines of a stack that are in the user's own files. Columns are left out: loading TypeScript shifts them. */
export function userFrames(error: unknown): string[] {
  return framesOf(error)
    .filter(
      (frame) =>
        /:\d+\)?$/.test(frame) && !/node_modules|node:|<anonymous>:/.test(frame) && !isWeirFrame(frame),
    )
    .map((frame) => frame.replace(/(:\d+):\d+(\)?)$/, '$1$2'))
}
