// What the browser's tests and benchmarks share. support.test.ts shows how it is used.
export * from './browser.js';
export * from './owner.js';
export * from './programs.js';
export * from './proxy.js';
export * from './server.js';
export * from './site.js';
