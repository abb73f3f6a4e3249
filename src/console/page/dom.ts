// Elements are built from nodes and never from markup, so that text stays text.

export type Child = Node | string | false | null | undefined | readonly Child[]
type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => void)>

/** An attribute whose value is a function is a listener, as in `{ click: save }`. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return filled(document.createElement(tag), attributes, children)
}

export function svg(
  tag: keyof SVGElementTagNameMap,
  attributes: Attributes,
  ...children: Child[]
): SVGElement {
  return filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children)
}

function filled<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value)
    else if (value !== undefined && value !== false)
      element.setAttribute(name, value === true ? '' : `${value}`)
  }
  element.append(...nodesOf(children))
  return element
}

function nodesOf(child: Child): Node[] {
  if (!child) return []
  if (typeof child === 'string') return [new Text(child)]
  return child instanceof Node ? [child] : child.flatMap(nodesOf)
}

export function show(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...nodesOf(children))
}

/** The same, but it keeps the nodes that are there, and so focus and selection. Not for nodes with listeners. */
export function patch(parent: Node, ...children: Child[]): void {
  const wanted = nodesOf(children)
  for (const [at, node] of wanted.entries()) {
    const present = parent.childNodes[at]
    if (!present) parent.appendChild(node)
    else if (present.isEqualNode(node)) continue
    else if (present instanceof Element && node instanceof Element && present.tagName === node.tagName) {
      for (const name of present.getAttributeNames())
        if (!node.hasAttribute(name)) present.removeAttribute(name)
      for (const { name, value } of node.attributes) present.setAttribute(name, value)
      patch(present, [...node.childNodes])
    } else present.replaceWith(node)
  }
  while (parent.childNodes.length > wanted.length) parent.lastChild!.remove()
}

export function byId(id: string): HTMLElement {
  return document.getElementById(id)!
}
