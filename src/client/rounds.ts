/** Lets callers share runs of `run`, one at a time. Each gets a run that starts after its call. */
export function inRounds<Ask, Answer>(run: (asks: Ask[]) => Promise<Answer>): (ask: Ask) => Promise<Answer> {
  let next: { asks: Ask[]; answer: Promise<Answer> } | undefined
  let last: Promise<unknown> = Promise.resolve()
  return (ask) => {
    if (!next) {
      const asks: Ask[] = []
      const answer = last.then(() => {
        next = undefined
        return run(asks)
      })
      next = { asks, answer }
      last = answer.catch(() => {})
    }
    next.asks.push(ask)
    return next.answer
  }
}
