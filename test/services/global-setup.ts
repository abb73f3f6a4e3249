import { useServices } from './index.js'

export default async function setup() {
  const { env, stop } = await useServices()
  Object.assign(process.env, env)
  return stop
}
