export type { Codec } from '../codecs/codec.js'
