/** Weir's own code. This file is one folder deep in it, as source and as a chunk of the bundle. */
export const CODE_FOLDER = new URL('..', import.meta.url)
export const PACKAGE_FOLDER = new URL('..', CODE_FOLDER)
