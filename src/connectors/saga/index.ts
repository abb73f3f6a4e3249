export { saga, type SagaOptions } from './saga.js'
export type { Steps } from './steps.js'
export { isSagaTable, sagaTable, type SagaRow, type SagaStepRow } from './table.js'
