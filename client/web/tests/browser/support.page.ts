// Clears a canvas to green with each API, and reads a pixel of it back.

function firstPixel(canvas: HTMLCanvasElement): number[] {
  const copy = new OffscreenCanvas(1, 1).getContext('2d');
  copy?.drawImage(canvas, 0, 0);
  return [...(copy?.getImageData(0, 0, 1, 1).data ?? [])];
}

export function drawWithWebGl(): number[] {
  const canvas = document.body.appendChild(document.createElement('canvas'));
  const gl = canvas.getContext('webgl2');
  if (!gl) throw new Error('there is no WebGL 2');
  gl.clearColor(0, 1, 0, 1);
  gl.clear(gl.COLOR_BUFFER_BIT);
  return firstPixel(canvas);
}

export async function drawWithWebGpu(): Promise<number[]> {
  const canvas = document.body.appendChild(document.createElement('canvas'));
  const device = await (await navigator.gpu.requestAdapter())?.requestDevice();
  const context = canvas.getContext('webgpu');
  if (!device || !context) throw new Error('there is no WebGPU');
  context.configure({ device, format: navigator.gpu.getPreferredCanvasFormat() });
  const draw = () => {
    const encoder = device.createCommandEncoder();
    const view = context.getCurrentTexture().createView();
    const clearValue = [0, 1, 0, 1];
    encoder
      .beginRenderPass({
        colorAttachments: [{ view, clearValue, loadOp: 'clear', storeOp: 'store' }],
      })
      .end();
    device.queue.submit([encoder.finish()]);
  };
  // The device must outlive the presenting of a frame.
  draw();
  await new Promise(requestAnimationFrame);
  await device.queue.onSubmittedWorkDone();
  draw();
  return firstPixel(canvas);
}
