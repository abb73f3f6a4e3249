import { table, topic } from 'weir-streams'
import * as schemas from './index.js'

export const orders = topic('orders', schemas.OrderPlaced, { time: 'occurred_at' })
export const payments = topic('payments', schemas.PaymentCaptured)
export const deliveries = topic('deliveries', schemas.DeliveryUpdated)
export const menus = topic('menus', schemas.MenuPublished)
export const desserts = topic('desserts', schemas.DessertGranted)

export const orderStatus = table('order-status', schemas.OrderStatus, { key: 'order_id' })
export const orderProgress = table('order-progress', schemas.OrderProgress)
export const orderPrices = table('order-prices', schemas.OrderPrice)
export const restaurantLoad = table('restaurant-load', schemas.RestaurantLoad)
