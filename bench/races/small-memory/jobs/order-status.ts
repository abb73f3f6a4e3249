export { default } from '../../../../jobs/order-status.js'
