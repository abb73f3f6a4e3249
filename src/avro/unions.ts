// A union's shape depends only on how many branches it has besides null, never on what they are.
import { builtins, type AvroType, type FaultHook, type Reader, type ResolveOptions } from './avsc.js'
import { refuse, toBuffer, verdict } from './scalars.js'
import { descend, type ReadTap, type WriteTap } from './taps.js'

export abstract class UnionType extends builtins.WrappedUnionType {
  /** The union's value for a value of one of its branches. */
  abstract hold(branch: AvroType, value: unknown): unknown

  override _read(tap: ReadTap): unknown {
    const branch = this.readBranch(tap)
    return this.readAs(branch, branch, tap)
  }

  override _skip(tap: ReadTap): void {
    descend(tap)
    this.readBranch(tap)._skip(tap)
    tap.depth--
  }

  /** Unlike avsc's, prefers the writer's own branch to an earlier one that it could be promoted to. */
  override _update(resolver: Reader, writer: AvroType, options: ResolveOptions): void {
    const same = this.types.filter((branch) => branch.branchName === writer.branchName)
    let failure: unknown
    for (const branch of same.length > 0 ? same : this.types) {
      // avsc would keep the half-built resolvers of an attempt that failed.
      const registry = { ...options.registry }
      try {
        const reader = branch.createResolver(writer, { ...options, registry })
        Object.assign(options.registry!, registry)
        resolver._read = (tap) => this.readAs(branch, reader, tap)
        return
      } catch (error) {
        failure = error
      }
    }
    if (same.length > 0) throw failure
  }

  override toBuffer(value: unknown): Buffer {
    return toBuffer(this, value)
  }

  private readBranch(tap: ReadTap): AvroType {
    const index = tap.readLong()
    const branch = this.types[index]
    if (!branch) throw new Error(`invalid union index: ${index}`)
    return branch
  }

  private readAs(branch: AvroType, reader: Reader, tap: ReadTap): unknown {
    descend(tap)
    const value = reader._read(tap)
    tap.depth--
    return this.hold(branch, value)
  }
}

/** At most one branch besides null: `X | null`. */
export class OptionalType extends UnionType {
  hold(_branch: AvroType, value: unknown): unknown {
    return value
  }

  override _write(tap: WriteTap, value: unknown): void {
    const index = this.indexFor(value)
    tap.writeLong(index)
    descend(tap)
    this.types[index]!._write(tap, value)
    tap.depth--
  }

  override _check(value: unknown, flags?: number, hook?: FaultHook, path?: string[]): boolean {
    return this.branchFor(value)._check(value, flags, hook, path)
  }

  override _copy(value: unknown, options?: { wrap?: number }): unknown {
    return (options?.wrap === 2 ? this.types[0]! : this.branchFor(value))._copy(value, options)
  }

  branchFor(value: unknown): AvroType {
    return this.types[this.indexFor(value)]!
  }

  private indexFor(value: unknown): number {
    return (value === null) === (this.types[0]!.typeName === 'null') ? 0 : this.types.length - 1
  }
}

/** Several branches besides null: `{ [branch's name]: value }`, so that no value loses its branch. */
export class ChoiceType extends UnionType {
  hold(branch: AvroType, value: unknown): unknown {
    return value === null ? null : { [branch.branchName]: value }
  }

  override _write(tap: WriteTap, value: unknown): void {
    const branch = this.branchOf(value) ?? refuse()
    tap.writeLong(this.types.indexOf(branch))
    descend(tap)
    branch._write(tap, contentOf(value))
    tap.depth--
  }

  override _check(value: unknown, flags?: number, hook?: FaultHook, path?: string[]): boolean {
    return (
      verdict(this.branchOf(value) !== undefined, value, this, hook) && super._check(value, flags, hook, path)
    )
  }

  override _copy(value: unknown, options?: { wrap?: number }): unknown {
    const isDefault = options?.wrap === 2
    const branch = isDefault ? this.types[0]! : this.branchOf(value)!
    return this.hold(branch, branch._copy(isDefault ? value : contentOf(value), options))
  }

  branchOf(value: unknown): AvroType | undefined {
    const name = value === null ? 'null' : soleKey(value)
    return this.types.find((branch) => branch.branchName === name)
  }
}

export function soleKey(value: unknown): string | undefined {
  const keys = typeof value === 'object' && value !== null ? Object.keys(value) : []
  return keys.length === 1 ? keys[0] : undefined
}

/** What a wrapped value holds. */
export function contentOf(value: unknown): unknown {
  return value === null ? null : Object.values(value as object)[0]
}
