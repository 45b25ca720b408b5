"""Finds the earlier message that a mail program appends to a reply."""

import re

# GitHub stars out the addresses in a comment that came by mail.
ADDRESS = r"(?:@(?:\w+\.)?github\.com|\*\*\*@\*\*\*\.\*\*\*)"
# A date or an address tells a mail program's line from "On line 12 you wrote:".
WROTE = re.compile(r"On\s(?=.*(?:\S@\S|\d:\d\d|\b20\d\d\b|\d/\d+/\d)).{1,300}\swrote:")
# Mail programs in other languages still name the sender.
SENDER = re.compile(rf".{{0,300}}{ADDRESS}>?.{{0,40}}(?:[:：]| --+)")
# Some programs run the whole mail together on one line.
RUN_ON = re.compile(rf"(?:^|\s)On (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|\w{{0,9}} ?\d).{{1,160}}?{ADDRESS}>? wrote:")
HEADERS = re.compile(
    r"-{2,} ?(?:(?:Original|Replied) Message|Ursprüngliche Nachricht|Message d'origine|原始邮件) ?-{2,}"
    r"|(?:_{10,}\n)?\**From:.+\n\**Sent:|_{10,}\n\**From:.+\n\**Date:"
    rf"|(?:_{{10,}}\n)?\**\w{{1,12}} ?[:：].{{0,200}}{ADDRESS}.{{0,80}}\n\**[\w ]{{1,20}}[:：]"
    r"|(?:[—-]+ ?\n)?Reply to this email directly",
    re.IGNORECASE,
)


def without_tail(lines: list[tuple[str, bool]]) -> list[str]:
    """Each line comes with whether it is code. What was typed below a quoted message is kept."""
    prose = ["" if is_code else line.strip() for line, is_code in lines]
    kept: list[str] = []
    index, in_quote = 0, False
    while index < len(lines):
        line = prose[index]
        if line and HEADERS.match("\n".join(prose[index : index + 3])):
            break
        if length := _attribution(prose[index : index + 3]):
            index += length
            in_quote = next((lines[n][0] for n in range(index, len(lines)) if lines[n][0].strip()), "").startswith(">")
            if not in_quote:
                break
            continue
        if "wrote:" in line and not line.startswith(">") and (found := RUN_ON.search(line)) and "`" not in line:
            return [*kept, line[: found.start()]]
        if not (in_quote and line.startswith(">")):
            kept.append(lines[index][0])
        index += 1
    return kept


def is_attribution(line: str) -> bool:
    return bool(re.search(ADDRESS, line) and _attribution([line.strip()]))


def _attribution(lines: list[str]) -> int:
    """How many of these lines are an "On ... wrote:", which mail programs wrap."""
    for count, line in enumerate(lines, 1):
        if not line or line.startswith(">") or len(line) > 400:
            break
        joined = " ".join(lines[:count])
        if WROTE.fullmatch(joined) or (SENDER.fullmatch(joined) and re.search(r"\d", lines[0])):
            # What stands before a whole attribution is the author's own.
            own = count > 1 and WROTE.fullmatch(" ".join(lines[1:count]))
            return 0 if own or RUN_ON.search(joined, 1) else count
    return 0
