"""The English that release notes are written in: which words say the same, and which say the opposite."""

from ingest.terms import STOP_WORDS, term

# A line is one meaning, named by its first word. `|` separates meanings that exclude each other.
_MEANINGS = """
add introduce addition gain arrive | remove removal drop dropped delete gone eliminate withdraw withdrawn
deprecate deprecation obsolete discouraged
retire
fix resolve correct patch solve repair
revert rollback undo undone restore reinstate
support available accept allow permit work compatible exist let possible able valid offer provide
increase higher longer larger bigger grow grew bump | decrease reduce lower shorter smaller shrink shorten cut
enable activate | disable deactivate
true | false
null none nil | undefined
minimum min least oldest lowest | maximum max newest highest
require need must mandatory necessary requirement | optional
include contain | exclude omit missing
before prior earlier older until below | after later newer above afterwards
first | last
faster quicker | slower
synchronous sync synchronously blocking | asynchronous async asynchronously
uppercase | lowercase
sensitive | insensitive
ascending | descending
relative | absolute
public | private | internal
secure safe | insecure unsafe
strict stricter | lenient loose lax
explicit explicitly manual manually | implicit implicitly automatic automatically
encode | decode
encrypt | decrypt
serialize serialise | deserialize deserialise
open | close
read | write written
client | server
request | response
input | output
leading | trailing
left | right
forward | backward back
local | global | remote
eager eagerly | lazy lazily
mutable | immutable
keep kept retain preserve | discard strip lose lost
throw thrown threw raise exception error fail failure crash reject refuse panic | warn | ignore skip | succeed success
millisecond ms | second sec | minute | hour | day | week | month | year
byte | kilobyte kb kib | megabyte mb mib | gigabyte gb gib
string str | integer int | float | boolean bool | list array | tuple | dictionary dict
windows | linux | macos
more | less fewer
broad wide | narrow
inside | outside
parent | child
import | export
upload | download
hide hidden | visible
shallow | deep
static | dynamic
serial sequential | parallel concurrent
development dev | production
prefix | suffix
prepend | append
login | logout
match | mismatch
improve better | worse degrade
always | sometimes
change switch alter modify become became move update replace replacement rename supersede successor
use call invoke pass specify supply set configure give given choose adopt rely apply
return yield produce generate emit create make made build built send sent
argument parameter option setting flag property attribute field keyword arg
method function helper api
bug issue problem defect regression
vulnerability security flaw exploit
avoid prevent stop block
show shown display print log report
run ran execute
check validate verify validation
store storage save persist
load fetch retrieve get obtain
happen occur cause lead result trigger
start begin launch startup
empty blank
several multiple many
same identical equal | different another differ
folder directory
large big huge long
old previous former legacy original
handle process treat
limit cap bound
"""

# Words that carry a sentence and assert nothing about the software.
_FRAME = """
accordingly according actual actually affect affected again already anymore app application applies approach around
back behave behavior behaviour case change changelog code come currently default depend describe directly document
either entry etc even expect explain find follow given go hello help here hi hope however instead itself know like
likely look longer mean mention mitigate mitigation name need new note now old once one ones onward onwards out
over own package part per place please point previous project put rather recommend reason relate release rely remain
say see seem side simply since situation so something start state still such suggest sure take tell thanks therefore
thing through thus time try turn under up upgrade upon use used using value version via want way well whenever
within work workaround yet yourself migrate migration library look plain regular simple keep continue make ensure
known single order effect cause caused mean meant result basically essentially effectively fully entirely
completely properly correctly typically usually generally either whichever whatever anything everything someone
goes went gets got gave said saw seen took taken came done ago during against along among across beyond around
today yet soon ever though although provided given assuming regarding concerning due thereby hence consequently
major minor feature functionality approach solution answer question reply step advice detail example listed
mark marked consider considered intend intentional deliberately purpose adjust edit rewrite accordingly
good news care glad sorry unfortunately fortunately luckily reaching report reported experience encounter notice
separately extra additional additionally otherwise possible specific specifically particular finally main kind
"""

NEGATORS = frozenset(["not", "no", "never", "without", "neither", "nor", "nothing", "cannot"])
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
NUMBERS = {word: str(number) for number, word in enumerate(_COUNTING.split()) if word != "one"}

_SAME: dict[int, str] = {}
RIVALS: dict[str, set[str]] = {}
for _line in _MEANINGS.strip().splitlines():
    _groups = [group.split() for group in _line.split("|")]
    for _group in _groups:
        _SAME |= dict.fromkeys(map(term, _group), _group[0])
        RIVALS[_group[0]] = {other[0] for other in _groups} - {_group[0]}

_FRAMING = frozenset(map(term, _FRAME.split()))

STATUSES = frozenset(["add", "remove", "deprecate", "retire", "fix", "revert"])
"""What happened to a feature. `retire` stands for "will be removed"."""
IMPLIED = STATUSES | {
    "increase",
    "decrease",
    "enable",
    "disable",
    "require",
    "before",
    "after",
    "minimum",
    "keep",
    "include",
    "more",
}
"""Meanings that notes often give in other words. Other rules test them, so their absence is no fault in itself."""
VALUES = frozenset(["true", "false", "null", "undefined"])


def meaning(word: str) -> str:
    """The same for every form and synonym of a lower-case word."""
    stem = term(word)
    return _SAME.get(stem) or f"~{stem}"


def is_filler(word: str) -> bool:
    return word in STOP_WORDS or len(word) == 1


def is_framing(word: str) -> bool:
    return term(word) in _FRAMING
