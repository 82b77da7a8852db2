// JavaScript's values as SQL's types and text. No integer or decimal is ever rounded here.

/** @import { SqlType } from './addon.js' */

/** The numbers of quern_type_id. */
export const TypeId = Object.freeze({
  NULL: 0,
  BOOLEAN: 1,
  TINYINT: 2,
  SMALLINT: 3,
  INTEGER: 4,
  BIGINT: 5,
  UBIGINT: 6,
  REAL: 7,
  DOUBLE: 8,
  DECIMAL: 9,
  VARCHAR: 10,
  BLOB: 11,
  DATE: 12,
  TIMESTAMP: 13,
  INTERVAL: 14,
  UUID: 15,
  JSON: 16,
  TIME: 18,
});

const TYPE_NAMES = new Map(Object.entries(TypeId).map(([name, id]) => [Number(id), name]));

/** An integer from here on fits no DECIMAL, so a number so large can only be meant as a DOUBLE. */
const BEYOND_DECIMALS = 1e38;
const MOST_DEPTH = 200;

/** @type {(type: SqlType) => string} */
export function typeName([id, precision, scale, listDepth]) {
  const digits = id === TypeId.DECIMAL ? `(${precision},${scale})` : '';
  return TYPE_NAMES.get(id) + digits + '[]'.repeat(listDepth);
}

export class Interval {
  /** @param {{ months?: number, days?: number, microseconds?: number | bigint }} [parts] */
  constructor({ months = 0, days = 0, microseconds = 0, ...others } = {}) {
    const isExact = [months, days, microseconds].every(
      (part) => typeof part === 'bigint' || Number.isSafeInteger(part),
    );
    if (!isExact || Object.keys(others).length > 0) {
      throw new TypeError('an Interval has whole months, days and microseconds');
    }
    this.months = months;
    this.days = days;
    this.microseconds = microseconds;
    Object.freeze(this);
  }

  toString() {
    return `${this.months} months ${this.days} days ${this.microseconds} microseconds`;
  }
}

/** @type {WeakMap<Date, bigint>} The exact time of each Date from a result that cannot hold it. */
const exactTimes = new WeakMap();

/** @type {(microseconds: bigint) => number} */
const floorToMilliseconds = (microseconds) =>
  Number((microseconds < 0n ? microseconds - 999n : microseconds) / 1000n);

/** @type {(microseconds: number | bigint) => Date} */
export function dateAt(microseconds) {
  if (typeof microseconds === 'number' && microseconds % 1000 === 0) {
    return new Date(microseconds / 1000);
  }
  const date = new Date(floorToMilliseconds(BigInt(microseconds)));
  if (Number.isNaN(date.getTime())) {
    throw new RangeError('a TIMESTAMP is beyond the range of a Date; cast it to VARCHAR');
  }
  exactTimes.set(date, BigInt(microseconds));
  return date;
}

/** @type {(time: Date) => bigint} */
export function epochMicroseconds(time) {
  const milliseconds = time.getTime();
  if (Number.isNaN(milliseconds)) throw new RangeError('the Date is invalid');
  const exact = exactTimes.get(time);
  const isUnchanged = exact !== undefined && floorToMilliseconds(exact) === milliseconds;
  return isUnchanged ? exact : BigInt(milliseconds) * 1000n;
}

/** @type {(time: Date) => string} */
function timestampText(time) {
  const text = time.toISOString().replace('+', '');
  if (!exactTimes.has(time)) return text;
  const rest = epochMicroseconds(time) - BigInt(time.getTime()) * 1000n;
  return `${text.slice(0, -1)}${String(rest).padStart(3, '0')}Z`;
}

/** @type {(value: any) => boolean} */
export function isPlainObject(value) {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/**
 * Of a value that is not an array. Throws if it is no SQL value, or may already have been rounded.
 * @type {(value: any) => number}
 */
export function typeIdOf(value) {
  switch (typeof value) {
    case 'boolean':
      return TypeId.BOOLEAN;
    case 'string':
      if (!value.isWellFormed()) throw new TypeError('the string has half of a surrogate pair');
      return TypeId.VARCHAR;
    case 'number':
      if (Number.isSafeInteger(value)) return Object.is(value, -0) ? TypeId.DOUBLE : TypeId.BIGINT;
      if (Number.isInteger(value) && Math.abs(value) < BEYOND_DECIMALS) {
        throw new RangeError(
          `the number ${value} may have been rounded; give a bigint or a string`,
        );
      }
      return TypeId.DOUBLE;
    case 'bigint':
      if (BigInt.asIntN(64, value) === value) return TypeId.BIGINT;
      return BigInt.asUintN(64, value) === value ? TypeId.UBIGINT : TypeId.DECIMAL;
    case 'undefined':
      throw new TypeError('undefined is no SQL value; give null');
  }
  if (value === null) return TypeId.NULL;
  if (value instanceof Date) return TypeId.TIMESTAMP;
  if (value instanceof Uint8Array) return TypeId.BLOB;
  if (value instanceof Interval) return TypeId.INTERVAL;
  if (isPlainObject(value)) return TypeId.JSON;
  throw new TypeError(`a ${value.constructor?.name ?? typeof value} is no SQL value`);
}

/**
 * The text from which Quern reads back exactly a value that is not an array.
 * @type {(value: any) => string}
 */
export function scalarText(value) {
  switch (typeIdOf(value)) {
    case TypeId.TIMESTAMP:
      return timestampText(value);
    case TypeId.BLOB:
      return Buffer.from(value).toString('hex').replace(/../g, '\\x$&');
    case TypeId.JSON:
      return jsonText(value);
    default:
      return Object.is(value, -0) ? '-0' : String(value);
  }
}

/** @type {(depth: number) => number} */
export function deeper(depth) {
  if (depth >= MOST_DEPTH) throw new RangeError(`the value nests more than ${MOST_DEPTH} deep`);
  return depth + 1;
}

/** @type {(value: unknown) => string} As in a cast of text to a list. */
export function listText(value) {
  if (Array.isArray(value)) return `[${Array.from(value, listText).join()}]`;
  return value === null ? 'NULL' : `"${scalarText(value).replace(/["\\]/g, '\\$&')}"`;
}

/**
 * Unlike JSON.stringify, it writes bigints, and refuses what that would turn into null.
 * @type {(value: any, depth?: number) => string}
 */
export function jsonText(value, depth = 0) {
  if (Number.isSafeInteger(value) && value !== 0) return String(value);
  if (value instanceof Date) return `"${timestampText(value)}"`;
  if (Array.isArray(value)) {
    return `[${Array.from(value, (element) => jsonText(element, deeper(depth))).join()}]`;
  }
  if (isPlainObject(value)) {
    const members = Object.entries(value)
      .filter(([, member]) => member !== undefined)
      .map(([key, member]) => `${jsonText(key)}:${jsonText(member, deeper(depth))}`);
    return `{${members.join()}}`;
  }
  if (typeof value === 'number' && !Number.isFinite(value)) {
    throw new RangeError(`JSON cannot hold the number ${value}; give null or a string`);
  }
  const isString = typeof value === 'string' || (typeof value === 'object' && value !== null);
  return isString ? JSON.stringify(scalarText(value)) : scalarText(value);
}
