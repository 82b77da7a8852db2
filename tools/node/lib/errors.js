/** @import { ErrorCode } from '../index.js' */

/** @type {ErrorCode[]} In the order of quern_code, which counts from 1. */
const CODES = [
  'SYNTAX',
  'INVALID',
  'DATA',
  'NOT_ANSWERABLE',
  'CONFLICT',
  'LIMIT',
  'CANCELLED',
  'IO',
  'CORRUPT',
  'UNSUPPORTED',
  'INTERNAL',
];

export class QuernError extends Error {
  /** @type {number | undefined} */
  offset;

  /**
   * @param {ErrorCode} code
   * @param {string} sqlstate
   * @param {string} message
   */
  constructor(code, sqlstate, message) {
    super(message);
    this.code = code;
    this.sqlstate = sqlstate;
  }

  get name() {
    return 'QuernError';
  }
}

/** @type {(what: string) => QuernError} */
export const closedError = (what) => new QuernError('INVALID', '08003', `the ${what} is closed`);

/** @type {(thrown: any) => unknown} */
export function fromAddon(thrown) {
  if (typeof thrown?.code !== 'number') return thrown;
  const error = new QuernError(CODES[thrown.code - 1], thrown.sqlstate, thrown.message);
  if (thrown.offset >= 0) error.offset = thrown.offset;
  return error;
}

/**
 * Turns the error's offset from bytes, which the library counts, into an index of `sql`.
 * @type {(error: unknown, sql: string) => void}
 */
export function placeInText(error, sql) {
  if (!(error instanceof QuernError) || error.offset === undefined) return;
  error.offset = Buffer.from(sql).toString('utf8', 0, error.offset).length;
}

/**
 * The error of a value that cannot be passed, with the value's place before its message.
 * @type {(error: unknown, place: string) => unknown}
 */
export function withPlace(error, place) {
  if (error instanceof RangeError) return new RangeError(`${place}: ${error.message}`);
  if (error instanceof TypeError) return new TypeError(`${place}: ${error.message}`);
  return error;
}
