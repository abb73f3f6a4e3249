import { startRegistry, useServices } from './index.js'

export default async function setup() {
  const [{ env, stop }, second] = await Promise.all([
    useServices(),
    process.env.WEIR_REGISTRY ? undefined : startRegistry(),
  ])
  Object.assign(process.env, env, second && { SECOND_REGISTRY: second.url })
  return () => Promise.all([stop(), second?.stop()])
}
