// The client id tells the proxy whose connection it has.
export default {
  kafka: { clientId: process.env.CHAOS_NAME },
  ...JSON.parse(process.env.CHAOS_SETTINGS),
}
