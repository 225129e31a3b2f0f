"""Indents code, and breaks its long lines."""
import re

COLUMNS = 100
# Where a line may end, from the best place to the worst.
BREAKS = [r"; ", r", ", r" [?:] ", r" \|\| ", r" && ", r" [|^&] ", r" [-+] ", r" [*/] ",
          r" ([-+*/&|^]?=|->) "]


def indent(lines: list[str]) -> list[str]:
    return ["  " + line if line else "" for line in lines]


def wrap(line: str) -> list[str]:
    """Breaks inside as few brackets as it can. A comment stays whole."""
    code, slashes, comment = line.partition("//")
    margin = line[:len(line) - len(line.lstrip())]
    if len(line) <= COLUMNS or not code.strip():
        return [line]
    if slashes:
        return [margin + slashes + comment, *wrap(code.rstrip())]
    lines = []
    start = 0
    lead = ""
    while len(lead) + len(line) - start > COLUMNS:
        last = start + COLUMNS - len(lead) + 1
        # A break in the first third of a line would gain too little.
        places = [(_depth(line[:found.end()]), rank, -found.end())
                  for rank, pattern in enumerate(BREAKS) for found in re.finditer(pattern, line)
                  if last - 2 * COLUMNS // 3 < found.end() <= last and found.end() > start]
        if not places:
            break
        depth, _, place = min(places)
        lines.append(lead + line[start:-place].rstrip())
        start, lead = -place, margin + "    " * max(depth, 1)
    return [*lines, lead + line[start:]]


def _depth(text: str) -> int:
    return text.count("(") + text.count("[") - text.count(")") - text.count("]")
