// A file on its way to replace the world's scene.
import { complain, notify } from './notices.js';
import type { Visit } from './visit.js';

/** Throws unless the file's header is that of a whole .glb. The server checks the rest. */
async function checkHeader(file: File): Promise<void> {
  const header = await file.slice(0, 12).arrayBuffer();
  if (header.byteLength < 12 || new TextDecoder().decode(header.slice(0, 4)) !== 'glTF') {
    throw new Error('It is not a .glb file. Export the scene as “glTF Binary”');
  }
  if (new DataView(header).getUint32(8, true) > file.size) {
    throw new Error('It is cut short. Export or copy it again');
  }
}

/** Asks the user whether to replace the scene, or says why these files can't. */
export async function offerFiles(visit: Visit, files: readonly File[]): Promise<void> {
  const [file] = files;
  if (!file) return;
  try {
    if (!visit.isEditor.value) throw new Error('This link lets you look, but not change the scene');
    if (!visit.connected.value) throw new Error('The server is not connected');
    if (visit.upload.value) throw new Error('Another file is still on its way');
    if (files.length > 1) throw new Error('Drop one .glb at a time');
    await checkHeader(file);
    visit.dialog.value = { file };
  } catch (error) {
    complain(`${file.name} was refused`, error);
  }
}

export async function replaceScene({ client, upload, ended }: Visit, file: File): Promise<void> {
  const { name } = file;
  upload.value = { name, share: 0 };
  try {
    const { warnings } = await client.pushScene(file, (share) => {
      if (upload.peek()) upload.value = { name, share };
    });
    if (warnings.length > 0) notify('warning', `${name} is now the scene, with warnings`, warnings);
    else notify('news', `${name} is now the scene`);
  } catch (error) {
    if (!ended.aborted) complain(`${name} was refused, and the scene stays as it was`, error);
  } finally {
    upload.value = undefined;
  }
}
