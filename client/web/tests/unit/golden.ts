// The bytes that tests/proto/ pins for good, and what they hold.
import { makeBrickId, stepShift, type Brick, type BrickId } from '../../src/codec/brick.js';
import { AIR, FINER, SETTLED, TINT } from '../../src/codec/maths.js';

function fromHex(hex: string): Uint8Array {
  return new Uint8Array(Buffer.from(hex.replace(/\s/g, ''), 'hex'));
}

/** `goldenBricks(false)` in format 1, before compression. */
export const PLANES = fromHex(`
  150522213e073d3a3a3a0d1301291bc8a492c9a4927182018207820180f7fffffffff7063b3b1b210b83070580010180
  808307058001018080830705800101808001028307058001018080060d0801088001800f0f0c05088003800f0f0c0508
  800380020f0b0c050880038047174717504340434f404f474717474747175042434042434f40414f4747174747471750
  42434042434f40414f270707171707071712130012133f00110f80190300003c002800002c0100000800088001280027
  283b2c0004020100080001280000000000000000000000000000000000060606300e3002040000008a021700fa020000
  0095000000000000000000000000950000000000000000000000000000000000000000000000000000121212f694f3d4
  94f8f1a1f31212e100000000000000000000000000000000000000000000000000000000000000000000000000000000
  000000000000000000000000000000020004020000f1000000020002000200010201f100000000000200000200000000
  00000000000000000000000000f1f1f101f10121300101008c2130ff0505181918000400141403070964606060646063
  6064412061016141664b656002fc02a70310008105a7031000fc02a7031000f507010200fc02a7032000600000ff07ab
  012ddb08830215b70115bf0215e402ff030017df01ed02218d0300fe0fb70bc001
`);

/** `goldenBricks(true)` in format 2. */
export const RANGE_CODED = fromHex(`
  c8a492c9a4927112492dbf1199c96d9f1564f6e4ff0414f9b7923421b4bac921dcb5bbed4f1069ed8201123fee0b76cd
  4cda7155d0c2a6a059dcb712a0555acdaeab6d3302cf8a8cdabcb25802d09b0c508207123f36a1f5f06c1cdf688f59e7
  7a4b6decda4a830cd0820165b4599501e3e629e6b1bf37fe9080f7fffffffff706858ef82167b6a31a8abb175921887a
  f687da490095b7680b22c06ebf85aa3122a88f36744be5a44e6546dd5db2065d77be8a6aa4371fd974319ddb87b1ef4e
  44ea043791b2214ff9c3c154e4834037011a68169484ff162283fb933b8e8bd29477eefe05b1b29b8894f998
`);

/** `goldenTints()` in format 3. */
export const TINTED = fromHex(`
  878080808080f80149e2bdde9dc15d7220830279a6567890a386dc1697832da66531bbb2077e3b00ba89668318f4
`);

/** A probe in probe format 1. */
export const PROBE = fromHex(`
  60401fbe7fdb212905ea709ffffffeb2733896b70084efc5fcf41104e808b9c71f4b29292f7e269d5e0b29ef0eb1
`);

export interface Cell {
  slot: number;
  flags: number;
  light: number[];
  walls: number[];
}

export function toBrick(id: BrickId, cells: Cell[]): Brick {
  const words = cells.flatMap(({ slot, flags, light, walls }) => [
    ...new Int32Array(Int16Array.of(slot, flags, ...light).buffer),
    ...walls,
  ]);
  return { id, cells: new Int32Array(words) };
}

/** `PatternBrick` of tests/support/sample_cells.cc. */
export function patternCells(variant = 0): Cell[] {
  const slots = [0, 1, 2, 3, 8, 9, 10, 11, 18, 19, 64, 66, 83, 511, 512, 513, 2047];
  return slots
    .filter((slot) => slot !== 10 + variant)
    .map((slot) => {
      const change = slot % 3 === 0 ? 0 : variant;
      const flags = slot < 16 ? 7 : slot % 16;
      const stepped = (value: number) => value & -(1 << stepShift(flags));
      const light = [
        stepped(1600 + (slot % 64) * 3 + change * 20),
        (slot % 5) - 2,
        -(slot % 23),
        slot >> 9,
        stepped(30 - (slot % 7) + change),
        stepped((slot % 2) * -20),
      ];
      const offset = 400 + Math.floor(slot / 10) + Math.floor(slot / 80) * 50;
      let walls = [0, 0, 0];
      if (slot % 8 === 3) walls[0] = 1023 | (512 << 10) | (offset << 20);
      if (slot % 8 === 2) walls[0] = (700 + slot) | (300 << 10) | ((500 + change) << 20);
      if (slot === 511) walls = [1, 0x3fffffff, 0x12345678];
      if (slot === 513) walls[0] = 74 | (147 << 10) | (96 << 20);
      return { slot, flags, light, walls };
    });
}

export interface Golden {
  bases: Brick[];
  bricks: Brick[];
}

export function goldenBricks(withFiner: boolean): Golden {
  const ids = [0, 1, 2, 3].map((i) => makeBrickId(-8, 16 * i, 0, 1, 2 * i));
  const bases = ids.map(() => patternCells());
  const bricks = [1, 1, 1, 0, 0].map(patternCells);
  for (const cell of bricks[1]) cell.light[0] += 64;
  for (const cell of bricks[2]) cell.light.fill(0);
  bricks[3][5].walls = [5, 6, 0];
  ids.push(makeBrickId(131071, -131072, 0, 15, AIR));
  for (const i of withFiner ? [2, 3, 8] : []) {
    for (const cell of [bases[0][i], bricks[0][i + 1], bricks[4][i]]) cell.flags |= FINER;
  }
  return {
    bases: bases.map((cells, i) => toBrick(ids[i], cells)),
    bricks: bricks.map((cells, i) => toBrick(ids[i], cells)),
  };
}

export function goldenTints(): Golden {
  const tints = (variant: number, brick: number) => {
    const cells = [0, 1, 2, 3, 4, 5].map((k): Cell => {
      const i = 6 * brick + k;
      const light = [i - 3, -64 + variant * (i % 2), 0, 1, i * i, -127];
      const slot = (i === 11 ? 512 : 0) + 64 * (k % 3) + Math.floor(k / 3);
      return { slot, flags: SETTLED, light: i === 2 ? light.fill(0) : light, walls: [0, 0, 0] };
    });
    cells.sort((a, b) => a.slot - b.slot);
    return toBrick(makeBrickId(0, 0, 8 * brick, 3, TINT), cells);
  };
  return { bases: [tints(0, 0)], bricks: [tints(5, 0), tints(5, 1)] };
}
