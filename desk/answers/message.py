"""Finds the question in a message: greetings, signatures and the bulk of a log would drown it."""

import re
from functools import lru_cache

# About what the embedder reads.
MAX_QUESTION = 1000
# Of a longer message, the start and the end are read: the question is there, and so is a log's last error.
MAX_MESSAGE = 100_000
MAX_LINE = 2000
MAX_ERRORS = 3
MAX_ERROR = 300
SIGNATURE_LINE = 70

GREETING = re.compile(
    r"(?:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day))\b"
    r"(?:(?: (?!I\b|we\b)[^\W\d]+){0,3} ?(?:[,!:.]+|$| [-–—] )| (?:there|team|all|folks|support)\b)? *",
    re.I,
)
PLEASANTRY = re.compile(
    r"(?:I |we )?hope (?:you|this|all|every)[^.!?]{0,50}(?:well|good|great|fine|week(?:end)?|day)[.!,]* *", re.I
)
SIGN_OFF = re.compile(
    r"(?:--|__+|(?:many |with )?(?:thanks|thank you|thx)(?: in advance| again| a lot| so much)?|cheers|sincerely|"
    r"(?:(?:best|kind|warm|with) )*(?:regards|wishes)|best|yours(?: \w+)?)(?:[,.!]+ ?(?:[\w.-]+ ?){0,3})?",
    re.I,
)
FOOTER = re.compile(
    r"sent from my |get outlook for |confidentiality notice|disclaimer:|please consider the environment|"
    r"this (?:e-?mail|message|communication)\b.{0,120}\b(?:confidential|privileged|intended)|"
    r"if you (?:are not the intended|(?:have )?received this)",
    re.I,
)
QUOTED_MAIL = re.compile(r"On .{5,200} wrote:$|-{2,} ?Original Message", re.I)
FRAME = re.compile(
    r"at (?:async |new )?[\w$<>./@\\:\[\]`+,-]+(?: ?[(\[]|:\d|$)|File \".*\", line \d|Traceback \(most recent|#\d+ +\S|"
    r"from \S+:\d+:in |\S+:\d+(?::\d+|:in .*| \+0x\w+)?$|\.\.\. \d+ (?:more|common)|goroutine \d|--- End of |"
    r"During handling of the above|The above exception was|[\^~ ]+$|```|\d+: +\S+::"
)
LOG_LINE = re.compile(
    r"\W{0,2}(?:\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:|\d\d:\d\d:\d\d|[A-Z][a-z]{2} [ \d]\d \d\d:\d\d|\d+(?:\.\d+){3} - |"
    r"(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL)[\]: ]|(?:trce|dbug|info|warn|fail|crit): |npm (?:ERR|WARN|error))"
)
LOG_PREFIX = re.compile(r"[\d\s\[\]:.,/TZ+-]{8,}")
ERROR = re.compile(r"error|exception|warning|fatal|panic|fail|deprecat|cannot|ERR!", re.I)
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
TELLING = re.compile(r"\?|`|\w[._]\w|[a-z][A-Z]|\d|error|exception|fail|br[eo]a?k|upgrad|no longer|since|\bnow\b")


def bounded(text: str) -> str:
    half = MAX_MESSAGE // 2
    if len(text) <= MAX_MESSAGE:
        return text
    # The end of a line of a log would pass for the writer's own words.
    end = text[-half:]
    return text[:half] + "\n" + end[end.find("\n", 0, MAX_LINE) + 1 :]


@lru_cache(maxsize=64)
def essence(text: str) -> str:
    """What a message says, short enough to embed."""
    return _shortened(prose(text)) or text.strip()[:MAX_QUESTION]


@lru_cache(maxsize=8)
def prose(text: str) -> str:
    """The writer's own words, and the few lines of a log that say what went wrong."""
    kept: list[str] = []
    errors: dict[str, int] = {}
    signed = quoting = in_frame = False
    for raw in bounded(text).splitlines():
        line = raw.strip()
        start = line[:MAX_LINE]
        if QUOTED_MAIL.match(start) and kept:
            quoting = True
            if line.startswith("-"):
                break
            continue
        # Python prints each frame's source, indented, on the line below it.
        is_source, in_frame = in_frame and raw.startswith("    "), line.startswith('File "')
        if not line or is_source or FRAME.match(start) or FOOTER.match(start) or (quoting and line[0] == ">"):
            continue
        if LOG_LINE.match(start):
            if ERROR.search(start):
                prefix = LOG_PREFIX.match(start)
                message = start[prefix.end() if prefix else 0 :][:MAX_ERROR]
                if errors.setdefault(re.sub(r"\d+", "", message), len(kept)) == len(kept):
                    kept.append(message)
        elif kept and len(line) < SIGNATURE_LINE and SIGN_OFF.fullmatch(line):
            signed = True
        elif not signed or ERROR.search(start) or "?" in line or (len(line) > SIGNATURE_LINE and "|" not in line):
            # The subject comes first, so the greeting may be on the second line.
            kept.append(_ungreeted(line) if len(kept) < 3 else line)
    # The first error is often the cause and the last the one that the writer saw.
    surplus = set(list(errors.values())[1 : 1 - MAX_ERRORS])
    return "\n".join(line for place, line in enumerate(kept) if line and place not in surplus)


def sentences(text: str) -> list[str]:
    return [sentence for sentence in SENTENCE_END.split(text) if sentence]


def _ungreeted(line: str) -> str:
    for opening in (GREETING, PLEASANTRY):
        if found := opening.match(line):
            line = line[found.end() :]
    return line


def _shortened(text: str) -> str:
    """The sentences that fit, in order: questions and errors first, then others with technical detail."""
    if len(text) <= MAX_QUESTION:
        return text
    parts = list(dict.fromkeys(sentence[:MAX_ERROR] for sentence in sentences(text)))

    def worth(place: int) -> tuple[bool, bool]:
        part = parts[place]
        is_prose = part.count(" ") > 3 and not part.endswith((";", "{", "}", ","))
        return place == 0 or part.endswith("?") or bool(ERROR.search(part)), is_prose and bool(TELLING.search(part))

    room, chosen = MAX_QUESTION, []
    for place in sorted(range(len(parts)), key=worth, reverse=True):
        if len(parts[place]) < room:
            room -= len(parts[place]) + 1
            chosen.append(place)
    return " ".join(parts[place] for place in sorted(chosen))
