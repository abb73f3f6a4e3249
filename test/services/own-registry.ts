// Apicurio's database locks up when two clients write at once, so each of the two workers has a registry.
if (process.env.SECOND_REGISTRY && Number(process.env.VITEST_POOL_ID) % 2 === 0)
  process.env.WEIR_REGISTRY = process.env.SECOND_REGISTRY
