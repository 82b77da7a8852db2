// A statement's parameters, in the form that the addon takes.
import { QuernError, withPlace } from './errors.js';
import {
  deeper,
  epochMicroseconds,
  isPlainObject,
  jsonText,
  listText,
  scalarText,
  TypeId,
  typeIdOf,
} from './values.js';

/** @import { SqlType } from './addon.js' */

/**
 * The payload is a bigint for BOOLEAN, BIGINT and TIMESTAMP. Other types than the C API has values
 * of go as VARCHAR, with the type that they are declared to have.
 * @typedef {[typeId: number, payload: unknown, declared?: SqlType]} Encoded
 * @typedef {Encoded[] | Map<string, Encoded>} EncodedParameters
 */

const MOST_LIST_DEPTH = 16;
const DECIMAL_DIGITS = 38;

/** @type {(id: number, listDepth?: number) => SqlType} */
const typeOfId = (id, listDepth = 0) => [
  id,
  id === TypeId.DECIMAL ? DECIMAL_DIGITS : 0,
  0,
  listDepth,
];

/**
 * An array that no SQL list can be, such as [1, 'a'], is JSON.
 * @type {(array: unknown[]) => SqlType}
 */
function typeOfArray(array) {
  /** @type {Set<number>} */
  const ids = new Set();
  const depthsOfValues = new Set();
  let listDepth = 0;
  let hasLargeInteger = false;
  /** @type {(value: unknown, depth: number) => void} */
  const visit = (value, depth) => {
    if (Array.isArray(value)) {
      listDepth = Math.max(listDepth, deeper(depth));
      for (const element of value) visit(element, depth + 1);
    } else if (value !== null) {
      ids.add(typeIdOf(value));
      depthsOfValues.add(depth);
      hasLargeInteger ||= typeof value === 'bigint' && !Number.isSafeInteger(Number(value));
    }
  };
  visit(array, 0);

  /** @type {(...allowed: number[]) => boolean} */
  const hasOnly = (...allowed) => [...ids].every((id) => allowed.includes(id));
  depthsOfValues.delete(listDepth);
  if (depthsOfValues.size > 0 || listDepth > MOST_LIST_DEPTH) return typeOfId(TypeId.JSON);
  if (ids.size <= 1) return typeOfId([...ids][0] ?? TypeId.NULL, listDepth);
  if (hasOnly(TypeId.BIGINT, TypeId.UBIGINT, TypeId.DECIMAL))
    return typeOfId(TypeId.DECIMAL, listDepth);
  if (hasOnly(TypeId.BIGINT, TypeId.DOUBLE) && !hasLargeInteger)
    return typeOfId(TypeId.DOUBLE, listDepth);
  return typeOfId(TypeId.JSON);
}

/** @type {(value: any) => Encoded} */
function encode(value) {
  if (Array.isArray(value)) {
    const type = typeOfArray(value);
    return [TypeId.VARCHAR, type[3] > 0 ? listText(value) : jsonText(value), type];
  }
  const id = typeIdOf(value);
  switch (id) {
    case TypeId.NULL:
    case TypeId.DOUBLE:
    case TypeId.VARCHAR:
      return [id, value];
    case TypeId.BOOLEAN:
    case TypeId.BIGINT:
      return [id, BigInt(value)];
    case TypeId.TIMESTAMP:
      return [id, epochMicroseconds(value)];
    case TypeId.BLOB:
      return [id, Buffer.from(value)];
    default:
      return [TypeId.VARCHAR, scalarText(value), typeOfId(id)];
  }
}

/** @type {(value: unknown, name: string | number) => Encoded} */
function encodeAs(value, name) {
  try {
    return encode(value);
  } catch (error) {
    throw withPlace(error, `parameter $${name}`);
  }
}

/**
 * Copies the values, so the caller may change them while the statement waits for its turn.
 * @type {(parameters: any) => EncodedParameters}
 */
export function encodeParameters(parameters) {
  if (Array.isArray(parameters))
    return Array.from(parameters, (value, i) => encodeAs(value, i + 1));
  if (!isPlainObject(parameters)) throw new TypeError('parameters come in an array or an object');
  const entries = Object.entries(parameters);
  if (entries.length === 0) return [];
  return new Map(entries.map(([name, value]) => [name, encodeAs(value, name)]));
}

/** @type {(name: string) => string} As in SQL, only the case of ASCII letters does not count. */
export const foldCase = (name) => name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());

/**
 * @param {EncodedParameters} given
 * @param {(string | null)[]} names Of the statement's parameters.
 * @returns {Encoded[]}
 */
export function inOrder(given, names) {
  if (Array.isArray(given)) return given;
  /** @type {(message: string) => never} */
  const refuse = (message) => {
    throw new QuernError('INVALID', '42000', message);
  };
  const unused = new Map([...given].map(([name, value]) => [foldCase(name), value]));
  if (unused.size < given.size) refuse('a parameter is given twice, in different letter cases');
  const values = names.map((name) => {
    if (name === null) refuse("the statement's parameters have no names; give an array");
    const value =
      unused.get(foldCase(name)) ?? refuse(`there is no value for the parameter $${name}`);
    unused.delete(foldCase(name));
    return value;
  });
  for (const name of unused.keys()) refuse(`the statement has no parameter $${name}`);
  return values;
}
