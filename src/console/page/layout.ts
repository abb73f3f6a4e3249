// Places a graph's nodes in columns, so that edges run to the right wherever there is no cycle.

export type Edge = readonly [from: string, to: string]

export interface Spot {
  readonly column: number
  /** May be a half. */
  readonly row: number
}

/** Parts that no edge joins go one below another, the largest first. */
export function layOut(edges: readonly Edge[]): Map<string, Spot> {
  const next = new Map<string, string[]>(edges.flat().map((node) => [node, []]))
  const before = new Map<string, string[]>(edges.flat().map((node) => [node, []]))
  for (const [from, to] of edges) {
    next.get(from)!.push(to)
    before.get(to)!.push(from)
  }
  const columnOf = columns(next, before)
  const spots = new Map<string, Spot>()
  let top = 0
  for (const part of partsOf(next, before)) {
    const byColumn: string[][] = []
    for (const node of part) (byColumn[columnOf.get(node)!] ??= []).push(node)
    const height = Math.max(...byColumn.flatMap(({ length }) => length))
    const placeBy = (neighbours: Map<string, string[]>, nodes: string[], column: number): void => {
      const pull = (node: string): number => {
        const rows = neighbours.get(node)!.flatMap((other) => spots.get(other)?.row ?? [])
        return rows.length > 0 ? rows.reduce((a, b) => a + b) / rows.length : (spots.get(node)?.row ?? top)
      }
      let free = top
      const pulled = nodes.map((node) => [node, pull(node)] as const).sort((a, b) => a[1] - b[1])
      for (const [at, [node, wanted]] of pulled.entries()) {
        const row = Math.min(Math.max(Math.round(wanted * 2) / 2, free), top + height - (nodes.length - at))
        spots.set(node, { column, row })
        free = row + 1
      }
    }
    // Each node moves towards its neighbours, which undoes most crossings.
    byColumn.forEach((nodes, column) => placeBy(before, nodes, column))
    for (let column = byColumn.length; column-- > 0;) placeBy(next, byColumn[column] ?? [], column)
    byColumn.forEach((nodes, column) => placeBy(before, nodes, column))
    top += height + 0.5
  }
  return spots
}

/** By the longest path to each node, leaving out the edges that close a cycle. */
function columns(next: Map<string, string[]>, before: Map<string, string[]>): Map<string, number> {
  const order: string[] = []
  const seen = new Set<string>()
  const visit = (node: string): void => {
    if (seen.has(node)) return
    seen.add(node)
    next.get(node)!.forEach(visit)
    order.push(node)
  }
  const nodes = [...next.keys()]
  for (const node of [...nodes.filter((node) => before.get(node)!.length === 0), ...nodes]) visit(node)
  const found = new Map<string, number>()
  for (const node of order.reverse())
    found.set(node, Math.max(-1, ...before.get(node)!.map((from) => found.get(from) ?? -1)) + 1)
  return found
}

function partsOf(next: Map<string, string[]>, before: Map<string, string[]>): Set<string>[] {
  const parts: Set<string>[] = []
  for (const first of next.keys()) {
    if (parts.some((part) => part.has(first))) continue
    const part = new Set([first])
    for (const node of part) for (const other of [...next.get(node)!, ...before.get(node)!]) part.add(other)
    parts.push(part)
  }
  return parts.sort((a, b) => b.size - a.size)
}
