// Saves the picture as a file, with a legend if it is in false colour.
import type { LuxScale } from '../stage/stage.js';
import { legendOf } from './legend.js';
import { complain, notify } from './notices.js';
import type { Visit } from './visit.js';

/** A line of the legend, as a share of the picture's shorter side. Larger covers the picture. */
const LEGEND_LINE_SHARE = 1 / 36;
/** Safari reads a download's address only once the user has agreed to it. */
const DOWNLOAD_PATIENCE_MS = 60_000;

async function withLegend(png: Blob, scale: LuxScale): Promise<Blob> {
  const image = await createImageBitmap(png);
  const canvas = new OffscreenCanvas(image.width, image.height);
  const pen = canvas.getContext('2d');
  if (!pen) throw new Error('the browser could not draw the legend');
  pen.drawImage(image, 0, 0);

  // From here on a unit is a line, and the ramp runs from the origin.
  const line = Math.min(image.width, image.height) * LEGEND_LINE_SHARE;
  const length = 26;
  pen.setTransform(line, 0, 0, line, (image.width - length * line) / 2, image.height - 3.6 * line);
  pen.fillStyle = '#16181d';
  pen.fillRect(-3, -0.7, length + 6, 3.3);
  const { colors, labels } = legendOf(scale);
  const ramp = pen.createLinearGradient(0, 0, length, 0);
  for (const { share, color } of colors) ramp.addColorStop(share, color);
  pen.fillStyle = ramp;
  pen.fillRect(0, 0, length, 0.7);
  // Browsers round small fonts, so text is set at its size in pixels.
  pen.scale(1 / line, 1 / line);
  Object.assign(pen, {
    fillStyle: 'white',
    textAlign: 'center',
    font: `${0.9 * line}px sans-serif`,
  });
  for (const { share, text } of labels) pen.fillText(`${text} lx`, share * length * line, 2 * line);
  return canvas.convertToBlob();
}

export async function savePicture({ stage, world, look }: Visit): Promise<void> {
  const { mode } = look.peek();
  const { luxScale } = stage;
  try {
    const png = await stage.picture();
    const href = URL.createObjectURL(mode === 'lux' ? await withLegend(png, luxScale) : png);
    const download = `${world}-${mode}.png`;
    Object.assign(document.createElement('a'), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_PATIENCE_MS);
    notify('news', `Saved ${download}`);
  } catch (error) {
    complain('The picture was not saved', error);
  }
}
