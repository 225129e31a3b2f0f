// Keeps a replica equal to a server's bricks and probes, by that server's messages.
import type { MessageInitShape } from '@bufbuild/protobuf';
import { cellCount, hashBrick, isBrickId, isTintBrick, type Brick } from '../codec/brick.js';
import {
  decodeBatch,
  MAX_MESSAGE_CELLS,
  NEWEST_BRICK_FORMAT,
  TINTED_FORMAT,
} from '../codec/brick_codec.js';
import { PROBE_FORMAT } from '../codec/probe.js';
import { decodeProbe } from '../codec/probe_codec.js';
import type { HelloSchema, ServerMessage, Welcome } from '../generated/remora/v1/stream_pb.js';
import { RemoraError } from '../types.js';
import { numbersOf } from './interest.js';
import { readLattice, type Replica } from './replica.js';

/** The protocol's limit on a hello. */
const MAX_LISTED_BRICKS = 131_072;

const damage = (what: string) => new RemoraError('data-loss', `the server sent ${what}`);

export class Receiver {
  /** Totals. */
  bricksChecked = 0;
  mismatches = 0;
  /** Of the present stream. */
  #format = NEWEST_BRICK_FORMAT;

  constructor(private readonly replica: Replica) {}

  /** Lists what is held, for a new stream. What does not fit the list is forgotten. */
  describe(): MessageInitShape<typeof HelloSchema> {
    const { lattice, heldProbes, probeSlots } = this.replica;
    const bricks = this.#keepListable();
    return {
      brickFormat: NEWEST_BRICK_FORMAT,
      probeFormat: probeSlots > 0 ? PROBE_FORMAT : 0,
      lattice: lattice && { originM: numbersOf(lattice.origin), cellSizeM: lattice.cellSize },
      held: {
        ids: bricks.map(({ id }) => BigInt(isTintBrick(id) ? id - 1 : id)),
        hashes: bricks.map(hashBrick),
        cells: bricks.map(cellCount),
      },
      heldProbes: {
        ids: [...heldProbes.keys()],
        hashes: Array.from(heldProbes.values(), (probe) => probe.hash),
      },
    };
  }

  /** After it has thrown, the stream must start again, and the server then repairs the damage. */
  apply(message: ServerMessage): void {
    if (message.welcome) this.#begin(message.welcome);
    let id = 0;
    for (const step of message.withdrawn) {
      if (!isBrickId((id += Number(step)))) throw damage('an id that no brick can have');
      this.replica.remove(id);
    }
    if (message.fromFile.length > 0) throw damage('bricks of a file that was not offered');
    this.#applyBricks(message);
    this.#applyProbes(message);
  }

  /** By descending id, coarse ones come first, and tints just before the air brick that they need. */
  #keepListable(): Brick[] {
    const { replica } = this;
    const bricks = [...replica.bricks.values()].sort((a, b) => b.id - a.id);
    for (const { id } of bricks.slice(MAX_LISTED_BRICKS)) replica.remove(id);
    for (const { id } of bricks) {
      if (isTintBrick(id) && !replica.bricks.has(id - 1)) replica.remove(id);
    }
    return bricks.filter(({ id }) => replica.bricks.has(id));
  }

  #begin({ brickFormat, probeFormat, lattice }: Welcome): void {
    const { replica } = this;
    if (brickFormat < 1 || brickFormat > NEWEST_BRICK_FORMAT || probeFormat > PROBE_FORMAT) {
      const formats = `brick format ${brickFormat} and probe format ${probeFormat}`;
      throw new RemoraError('unimplemented', `this client can't read the server's ${formats}`);
    }
    const own = readLattice(lattice);
    if (!own) throw damage('a lattice without a finite origin and a positive cell size');
    this.#format = brickFormat;
    replica.setLattice(own);
    // This server would never bring them up to date.
    for (const id of replica.bricks.keys()) {
      if (brickFormat < TINTED_FORMAT && isTintBrick(id)) replica.remove(id);
    }
    if (probeFormat === 0) for (const key of replica.heldProbes.keys()) replica.removeProbe(key);
  }

  #applyBricks({ bricks: batch, checksum }: ServerMessage): void {
    const { replica } = this;
    const bricks =
      batch.length > 0
        ? decodeBatch(this.#format, batch, MAX_MESSAGE_CELLS, (id) => replica.bricks.get(id))
        : [];
    this.bricksChecked += bricks.length;
    const sum = bricks.reduce((sum, brick) => sum + hashBrick(brick), 0n);
    if (BigInt.asUintN(64, sum) !== checksum) {
      this.mismatches += bricks.length;
      throw damage('bricks whose checksum differs from its own');
    }
    for (const brick of bricks.reverse()) replica.put(brick);
    if (replica.cells > replica.tableCells) {
      replica.clear();
      throw damage('more cells than the table holds');
    }
  }

  #applyProbes({ withdrawnProbes, probes }: ServerMessage): void {
    const { replica } = this;
    for (const key of withdrawnProbes) replica.removeProbe(key);
    for (const coded of probes) {
      const base = replica.heldProbes.get(coded.key);
      if (!base && replica.heldProbes.size >= replica.probeSlots) {
        throw damage('more reflection probes than were asked for');
      }
      try {
        replica.putProbe(decodeProbe(coded, base));
      } catch (error) {
        this.mismatches++;
        throw error;
      }
    }
  }
}
