export { InvalidSignature, verify, type Secrets, type VerifyOptions } from './signature.js'
export { webhook, type WebhookOptions } from './webhook.js'
