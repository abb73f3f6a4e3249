// Buttons that change something: asking first, and saying how it went.
import { byId, h, show, type Child } from './dom.js'
import { live } from './live.js'
import { notice, prose, type Tone } from './widgets.js'

export function announce(tone: Tone, ...children: Child[]): void {
  const toast = byId('toast')
  const dismiss = h('button', { click: () => show(toast) }, 'Dismiss')
  show(toast, notice(tone, h('span', {}, children), dismiss))
}

/** `work` gives what to announce, or nothing if it was called off. */
export function command(text: string, style: string, work: () => Promise<Child>): HTMLButtonElement {
  const click = (): void => {
    // Not `disabled`, which would drop the keyboard's focus.
    if (button.ariaBusy === 'true') return
    button.ariaBusy = 'true'
    void work()
      .then(
        (outcome) => outcome && announce('good', outcome),
        ({ message }: Error) => announce('bad', prose(message)),
      )
      .then(() => live.poll())
      .finally(() => (button.ariaBusy = 'false'))
  }
  const button = h('button', { type: 'button', class: style, click }, text)
  return button
}

/** Cancel has the focus, so that a second Enter confirms nothing. */
export function confirmed(question: string, consequence: Child, verb: string): Promise<boolean> {
  return new Promise((resolve) => {
    const close = (): void => {
      dialog.remove()
      resolve(dialog.returnValue === verb)
    }
    const dialog = h(
      'dialog',
      { close, 'aria-labelledby': 'question' },
      h('h2', { id: 'question' }, question),
      h('p', {}, consequence),
      h(
        'div',
        { class: 'buttons' },
        h('button', { autofocus: true, click: () => dialog.close() }, 'Cancel'),
        h('button', { class: 'danger solid', click: () => dialog.close(verb) }, verb),
      ),
    )
    document.body.appendChild(dialog).showModal()
  })
}
