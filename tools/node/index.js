export { open, version } from './lib/database.js';
export { QuernError } from './lib/errors.js';
export { epochMicroseconds, Interval } from './lib/values.js';
