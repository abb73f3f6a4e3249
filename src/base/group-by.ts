export function groupBy<T>(items: Iterable<T>, nameOf: (item: T) => string): [string, T[]][] {
  const groups = new Map<string, T[]>()
  for (const item of items) {
    const name = nameOf(item)
    if (!groups.get(name)?.push(item)) groups.set(name, [item])
  }
  return [...groups]
}
