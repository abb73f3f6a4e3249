import { table, topic } from 'weir-streams'
import { Balance, Transfer } from './index.js'

export const transfers = topic('transfers', Transfer, { partitions: 6 })
export const balances = table('balances', Balance)
