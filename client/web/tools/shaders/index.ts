// The module that holds the look-ups of shaders/ in the browser's two languages.
import { toGlslEs } from './glsl_es.js';
import { preprocessed } from './source.js';
import { toWgsl } from './wgsl.js';

export async function shaderModule(): Promise<string> {
  const source = preprocessed();
  return `// Generated from shaders/remora.glsl.
export const LOOKUP_GLSL: string = ${JSON.stringify(toGlslEs(source))};
export const LOOKUP_WGSL: string = ${JSON.stringify(await toWgsl(source))};
`;
}
