// A union's shape depends only on how many branches it has besides null, never on what they are.
import { soleKey } from '../values/plain.js'
import { builtins, withoutPrototype, type AvroType, type CopyOptions, type FaultHook } from './avsc.js'
import { refuse, verdict } from './scalars.js'

export abstract class UnionType extends builtins.WrappedUnionType {
  static {
    withoutPrototype(this, '_branchIndices')
  }

  /** The union's value for a value of one of its branches. */
  abstract hold(branch: AvroType, value: unknown): unknown

  /** A default belongs to the first branch that it fits. */
  protected defaultFrom(json: unknown, options: CopyOptions): unknown {
    for (const branch of this.types) {
      try {
        return this.hold(branch, branch._copy(json, options))
      } catch {
        continue
      }
    }
    return refuse()
  }
}

/** At most one branch besides null: `X | null`. */
export class OptionalType extends UnionType {
  hold(_branch: AvroType, value: unknown): unknown {
    return value
  }

  override _check(value: unknown, flags?: number, hook?: FaultHook, path?: string[]): boolean {
    return this.branchFor(value)._check(value, flags, hook, path)
  }

  override _copy(value: unknown, options?: CopyOptions): unknown {
    return options?.wrap === 2 ? this.defaultFrom(value, options) : this.branchFor(value)._copy(value)
  }

  branchFor(value: unknown): AvroType {
    return this.types.at((value === null) === (this.types[0]!.typeName === 'null') ? 0 : -1)!
  }
}

/** Several branches besides null: `{ [branch's name]: value }`, so that no value loses its branch. */
export class ChoiceType extends UnionType {
  hold(branch: AvroType, value: unknown): unknown {
    return value === null ? null : { [branch.branchName]: value }
  }

  override _check(value: unknown, flags?: number, hook?: FaultHook, path?: string[]): boolean {
    return (
      verdict(this.branchOf(value) !== undefined, value, this, hook) && super._check(value, flags, hook, path)
    )
  }

  override _copy(value: unknown, options?: CopyOptions): unknown {
    if (options?.wrap === 2) return this.defaultFrom(value, options)
    const branch = this.branchOf(value)!
    return this.hold(branch, branch._copy(contentOf(value)))
  }

  branchOf(value: unknown): AvroType | undefined {
    const name = soleKey(value)
    return this.types.find(({ branchName }) => (branchName === 'null' ? value === null : branchName === name))
  }
}

/** What a wrapped value holds. */
export function contentOf(value: unknown): unknown {
  return value === null ? null : Object.values(value as object)[0]
}
