import { createHash } from 'node:crypto'

/** Choices that follow from a seed. Each user takes a `fork`, so that timing does not change another's. */
export class Random {
  private drawn = 0

  constructor(private readonly seed: string) {}

  fork(label: string | number): Random {
    return new Random(`${this.seed}/${label}`)
  }

  /** A whole number from `least` to `most`. */
  between(least: number, most: number): number {
    const bits = createHash('md5').update(`${this.seed}#${this.drawn++}`).digest().readUIntBE(0, 6)
    return least + (bits % (most - least + 1))
  }

  oneIn(count: number): boolean {
    return this.between(1, count) === 1
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)]!
  }

  weighted<T extends string>(weights: Partial<Record<T, number>>): T {
    return this.pick(
      Object.entries<number>(weights).flatMap(([name, count]) => Array<T>(count).fill(name as T)),
    )
  }
}
