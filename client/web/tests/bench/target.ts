/** Prints how a figure stands to its target. As in remora-bench, a miss fails only with --check. */
export function judge(figure: string, target: string, met: boolean): void {
  console.log(`${figure}. The target, ${target}, is ${met ? 'met' : 'MISSED'}.`);
  if (!met && process.argv.includes('--check')) process.exitCode = 1;
}
