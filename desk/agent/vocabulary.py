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
require need must mandatory necessary requirement
include contain | exclude omit missing
before prior earlier older until below | after later newer above afterwards
first | last
faster quicker efficient | slower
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
critical severe | moderate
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
format representation form
large big huge long
old previous former legacy original
handle process treat
limit cap bound
"""

# Words that carry a sentence and assert nothing about the software.
_FRAME = """
according accordingly across actual actually additional additionally adjust advice affect affected again against ago
along already although among answer anymore anything app application applies approach around assuming back basically
behave behavior behaviour beyond came care case cause caused change changelog code come completely concerning
consequently consider considered continue correctly currently default deliberately depend describe detail directly
document done due during edit effect effectively either encounter ensure entirely entry essentially etc even ever
everything example expect experience explain extra feature finally find follow fortunately fully few functionality gave
generally gets given glad go goes good got hello help hence here hi hope however instead intend intentional itself
keep kind know known library like likely longer look luckily main major make mark marked mean meant mention
migrate migration minor mitigate mitigation much name need new news note notice now old once one ones onward onwards
order otherwise out over own package part particular per place plain please point possible previous project properly
provided purpose put question rather reaching reason recommend regarding regular relate release rely remain reply
report reported result rewrite said saw say see seem seen separately side simple simply since single situation so
solution someone something soon sorry specific specifically start state step still such suggest sure take taken tell
thanks thereby therefore thing though through thus time today took try turn typically under unfortunately up upgrade
upon use used using usually value version via want way well went whatever whenever whichever within work workaround
yet yourself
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
_IMPLIED = "increase decrease enable disable require before after minimum keep include more"
IMPLIED = STATUSES | set(_IMPLIED.split())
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
