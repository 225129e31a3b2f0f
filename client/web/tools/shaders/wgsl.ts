// The look-ups in WGSL, by way of SPIR-V and Tint.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { compileFunction } from 'node:vm';
import { shrink } from './shrink_wgsl.js';
import { compact, glslc } from './source.js';

// The compiler keeps only what `main` reaches. These stand-ins are cut out of its output again.
const LOADERS = `
  uvec4 RemoraLoadRow(const uint i) { return uvec4(i); }
  uint RemoraLoadProbeWord(const uint i) { return i; }`;
const MAIN = `void main() {
  vec3 v = vec3(0.0);
  RemoraSample(v, v, v);
  RemoraSampleAir(v, v);
  RemoraReflect(v, v, v, 0.0);
}`;
const STAND_INS = /^(@compute.*\n)?fn (main\w*|RemoraLoad\w+)\([^]*?^}/gm;

interface Tint {
  convertSpirV2WGSL(code: Uint32Array): string;
}

// Its script is CommonJS in a package of ES modules, and would load its code with `fetch`.
function loadTint(): Promise<Tint> {
  const require = createRequire(import.meta.url);
  const script = require.resolve('@babylonjs/core/assets/twgsl/twgsl.js');
  const module = { exports: {} };
  const scope = { module, exports: {}, require, __dirname: dirname(script), fetch: undefined };
  const run = compileFunction(readFileSync(script, 'utf8'), Object.keys(scope));
  Reflect.apply(run, undefined, Object.values(scope));
  return (module.exports as (wasm: string) => Promise<Tint>)(script.replace(/js$/, 'wasm'));
}

/** SPIR-V passes a parameter by pointer unless it is `const`, so each that can be is made so. */
function passByValue(source: string): string {
  return source.replace(
    /(\w\s+Remora\w+\s*\()([^)]+)(\)\s*{)([^]*?(?=\w\s+Remora\w+\s*\([^)]*\)\s*{|$))/g,
    (_, name: string, parameters: string, brace: string, body: string) => {
      const marked = parameters.replace(/\w+\s+(\w+)/g, (parameter, id: string) => {
        const assigned = new RegExp(`\\b${id}(\\s*\\.\\s*\\w+)*\\s*[-+*/|&]?=[^=]`).test(body);
        return assigned ? parameter : `const ${parameter}`;
      });
      return name + marked + brace + body;
    },
  );
}

export async function toWgsl(source: string): Promise<string> {
  const spirv = glslc(LOADERS + passByValue(source) + MAIN, '-O0');
  const tint = await loadTint();
  const wgsl = tint.convertSpirV2WGSL(new Uint32Array(Uint8Array.from(spirv).buffer));
  if (!wgsl.includes('fn RemoraSample')) throw new Error(`Tint wrote no look-ups: ${wgsl}`);
  // A function's name has the types of its parameters appended.
  const named = wgsl.replace(/\b(Remora[A-Za-z0-9]+)_\w*\(/g, '$1(');
  return shrink(compact(named.replace(STAND_INS, '')));
}
