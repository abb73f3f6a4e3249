export { Codec, Codecs } from '../codecs/codec.js'
