// The topics of the two saga examples.
import { table, topic } from 'weir-streams'
import { sagaTable } from 'weir-streams/saga'
import * as schemas from './index.js'

export const checkouts = topic('checkouts', schemas.Checkout)

// Orchestrated
export const paymentCommands = topic('payment-commands', schemas.PaymentCommand)
export const paymentReplies = topic('payment-replies', schemas.PaymentEvent)
export const kitchenCommands = topic('kitchen-commands', schemas.KitchenCommand)
export const kitchenReplies = topic('kitchen-replies', schemas.KitchenEvent)
export const checkoutSagas = sagaTable('checkout-sagas')

// Choreography
export const billEvents = topic('bill-events', schemas.PaymentEvent)
export const ticketEvents = topic('ticket-events', schemas.KitchenEvent)
export const answers = topic('restaurant-answers', schemas.KitchenEvent)
export const bills = table('bills', schemas.Bill)
export const tickets = table('tickets', schemas.Ticket)
