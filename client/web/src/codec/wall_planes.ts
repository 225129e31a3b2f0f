// How both brick formats carry a wall from one cell to another. The arithmetic is exact, so all
// machines guess alike.
import { slotCoordinate } from './brick.js';

export const MAX_PLANES = 32;
export const NORMAL_MASK = (1 << 20) - 1;

/** Each field wraps to ten bits. */
export function joinWall(x: number, y: number, offset: number): number {
  return (x & 1023) | ((y & 1023) << 10) | ((offset & 1023) << 20);
}

/** The normals +x, -x, +y, -y, +z and -z. */
export const AXES = [
  joinWall(1023, 512, 0),
  joinWall(1, 512, 0),
  joinWall(512, 1023, 0),
  joinWall(512, 1, 0),
  joinWall(512, 512, 0),
  joinWall(1023, 1023, 0),
];

/** A slot's x, y and z in its brick. */
export class SlotCell {
  x = 0;
  y = 0;
  z = 0;

  moveTo(facing: number, slot: number): this {
    this.x = slotCoordinate(facing, slot, 0);
    this.y = slotCoordinate(facing, slot, 1);
    this.z = slotCoordinate(facing, slot, 2);
    return this;
  }
}

/** A wall, with the cell that it was last in. */
export class WallPlane extends SlotCell {
  /** The wall's low 20 bits. */
  normal = -1;
  private offset = 0;
  // The normal, of length 65,536.
  private fixedX = 0;
  private fixedY = 0;
  private fixedZ = 0;

  set(wall: number, cell: SlotCell): this {
    this.x = cell.x;
    this.y = cell.y;
    this.z = cell.z;
    this.offset = wall >> 20;
    if (this.normal !== (wall & NORMAL_MASK)) this.turnTo(wall & NORMAL_MASK);
    return this;
  }

  /** The offset that the same plane has in another cell. It is not clamped. */
  offsetIn({ x, y, z }: SlotCell): number {
    const along =
      this.fixedX * (x - this.x) + this.fixedY * (y - this.y) + this.fixedZ * (z - this.z);
    return this.offset + ((along + 128) >> 8);
  }

  private turnTo(normal: number): void {
    let x = (normal & 1023) - 512;
    let y = (normal >> 10) - 512;
    const z = 511 - Math.abs(x) - Math.abs(y);
    const fold = Math.max(-z, 0);
    x += x < 0 ? fold : -fold;
    y += y < 0 ? fold : -fold;
    const length = Math.sqrt(x * x + y * y + z * z);
    this.normal = normal;
    this.fixedX = ((x * 65536) / length) | 0;
    this.fixedY = ((y * 65536) / length) | 0;
    this.fixedZ = ((z * 65536) / length) | 0;
  }
}
