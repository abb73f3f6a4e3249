import { json } from 'weir-streams'
import { z } from 'zod'

export const JSON_ITEM = json(
  z.object({ event_id: z.string(), key: z.string(), version: z.int(), ref: z.string(), amount: z.int() }),
)
