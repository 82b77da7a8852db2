// The functions of addon/addon.cc, whose failures become QuernErrors.
import { createRequire } from 'node:module';

import { fromAddon } from './errors.js';

/** @typedef {{ handle: object, names: string[], types: SqlType[], rowCount: number }} RawResult */
/** @typedef {[id: number, precision: number, scale: number, listDepth: number]} SqlType */

const addon = createRequire(import.meta.url)('../querndb.node');

/** @type {(name: string, ...args: unknown[]) => any} */
export function call(name, ...args) {
  try {
    return addon[name](...args);
  } catch (error) {
    throw fromAddon(error);
  }
}

/**
 * For a function that works on another thread. The error is made here, so that its stack has the
 * callers that await it.
 * @type {(name: string, ...args: unknown[]) => Promise<any>}
 */
export async function callAsync(name, ...args) {
  try {
    return await addon[name](...args);
  } catch (error) {
    throw fromAddon(error);
  }
}

/**
 * Text for the C API, which would end it at a zero.
 * @type {(text: unknown, what: string) => string}
 */
export function cText(text, what) {
  if (typeof text !== 'string') throw new TypeError(`${what} must be a string, not ${typeof text}`);
  if (text.includes('\0') || !text.isWellFormed()) {
    throw new TypeError(`${what} cannot hold a NUL character or half of a surrogate pair`);
  }
  return text;
}
