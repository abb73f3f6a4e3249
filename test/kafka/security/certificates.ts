import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { HOST, run } from '../../services/processes.js'

const NEW_KEY = '-nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1'

/** Makes an authority in a folder, and certificates that it signs. */
export async function makeAuthority(folder) {
  const openssl = (line) => run('openssl', line.split(' '), { cwd: folder })
  const text = (file) => readFileSync(join(folder, file), 'utf8')
  await openssl(`req -x509 ${NEW_KEY} -subj /CN=authority -keyout ca.key -out ca.pem`)
  writeFileSync(join(folder, 'names.cnf'), `subjectAltName=IP:${HOST}\n`)
  let serial = 0

  /** With no days to live, it has expired a second later. */
  async function issue(name, days = 2) {
    await openssl(`req ${NEW_KEY} -subj /CN=${name} -keyout ${name}.key -out ${name}.csr`)
    await openssl(
      `x509 -req -in ${name}.csr -CA ca.pem -CAkey ca.key -set_serial ${++serial} -days ${days} -extfile names.cnf -out ${name}.pem`,
    )
    const [cert, key] = [text(`${name}.pem`), text(`${name}.key`)]
    const [certFile, keyFile, store] = ['pem', 'key', 'store'].map((ending) =>
      join(folder, `${name}.${ending}`),
    )
    writeFileSync(store, key + cert)
    return { pair: { cert, key }, certFile, keyFile, store }
  }
  return { ca: text('ca.pem'), caFile: join(folder, 'ca.pem'), issue }
}
