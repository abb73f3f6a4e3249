import { table, topic } from 'weir-streams'
import { DeliveryUpdated, OrderPlaced, OrderStatus, PaymentCaptured } from './index.js'

export const orders = topic('orders', OrderPlaced)
export const payments = topic('payments', PaymentCaptured)
export const deliveries = topic('deliveries', DeliveryUpdated)
export const orderStatus = table('order-status', OrderStatus, { key: 'order_id' })
