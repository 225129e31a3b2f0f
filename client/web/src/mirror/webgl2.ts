// Remora for any engine on WebGL 2.
import { GlStore } from './gl_store.js';
import { Mirror, type MirrorClient } from './mirror.js';

export { REMORA_GLSL } from './glsl.js';
export type { MeterSpot, Reading } from './meter.js';
export type { MirrorStats } from './mirror.js';

/**
 * It leaves the context's state as it was. `update` draws, so as for a `clear`, the colour mask
 * must let all channels through: asking for the mask would stall the page. If the host restores a
 * lost context, the mirror fills a new texture by itself.
 */
export class WebGL2Mirror extends Mirror<WebGLTexture> {
  readonly #listening = new AbortController();

  constructor(client: MirrorClient, gl: WebGL2RenderingContext) {
    super(client);
    const start = () => {
      if (gl.isContextLost()) return;
      const mostTexels = gl.getParameter(gl.MAX_TEXTURE_SIZE) as number;
      this.attach(mostTexels, ({ height }) => new GlStore(gl, height));
    };
    start();
    const { signal } = this.#listening;
    gl.canvas.addEventListener('webglcontextlost', () => this.detach(), { signal });
    gl.canvas.addEventListener('webglcontextrestored', start, { signal });
  }

  override dispose(): void {
    this.#listening.abort();
    super.dispose();
  }
}
