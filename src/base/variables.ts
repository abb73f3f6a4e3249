/** Docker's env files and Windows' `set` leave quotes in a value, and a file from Windows leaves a CR. */
export function variable(name: string): string | undefined {
  return (
    process.env[name]
      ?.trim()
      .replace(/^(["'])(.*)\1$/s, '$2')
      .trim() || undefined
  )
}
