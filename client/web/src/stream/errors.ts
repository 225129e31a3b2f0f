// What the library does about an error goes by its code.
import { CODES, RemoraError, type Code } from '../types.js';

const LASTING: readonly Code[] = [
  'invalid-argument',
  'not-found',
  'permission-denied',
  'failed-precondition',
  'out-of-range',
  'unimplemented',
  'unauthenticated',
];

/** It won't pass until someone changes the token, the world or the server. */
export function isLasting(error: RemoraError): boolean {
  return LASTING.includes(error.code);
}

/** A server mends damaged data, and a baked file does not. */
export function isLastingInFile(error: RemoraError): boolean {
  return isLasting(error) || error.code === 'data-loss';
}

/** From a gRPC status that is not OK. */
export function statusError(status: number, message?: string): RemoraError {
  const code = (status > 0 && CODES[status]) || 'unknown';
  return new RemoraError(code, message || `the server answered "${code}"`);
}

/** What was thrown, with `code` if it has none of ours. */
export function toRemoraError(thrown: unknown, code: Code = 'internal', context = ''): RemoraError {
  if (thrown instanceof RemoraError) return thrown;
  const message = thrown instanceof Error ? thrown.message : String(thrown);
  return new RemoraError(code, context ? `${context}: ${message}` : message);
}

export function overLimit(count: number, what: string, limit: number): RemoraError {
  return new RemoraError('resource-exhausted', `${count} ${what}, and the limit is ${limit}`);
}

/** For a caller's mistake. */
export function refuse(message: string): never {
  throw new RemoraError('invalid-argument', message);
}

export function checkList(list: readonly unknown[], what: string, limit = Infinity): void {
  if (!Array.isArray(list)) refuse(`${what} must be an array`);
  if (list.length > limit) throw overLimit(list.length, what, limit);
}
