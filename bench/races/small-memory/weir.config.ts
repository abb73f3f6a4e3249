import { defineConfig } from 'weir-streams'

export default defineConfig({ memory: Number(process.env.BENCH_MEMORY) })
