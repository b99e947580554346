"""The plain English that tickets are written in, as lists of words."""

import re
from collections.abc import Iterable
from functools import lru_cache

from ingest.terms import STOP_WORDS, term, word_set, word_terms, words

ERROR_NAME = re.compile(r"Error|Exception|Warning")
"""Notes rarely quote the errors that their changes cause."""

MISSING = re.compile(
    r"\b(?:no attribute|keyword argument|import name|module named|undefined method|no method named|definition for|"
    r"export named|(?:unknown|unrecognized) option) ['\"`](?:\w+\.)*(\w+)|\b(\w+) is not a (?:function|constructor)"
)

UPGRADED = word_set("upgraded upgrading bumped bumping downgraded downgrading")
# Says that a version was, or will be, installed in place of another.
CHANGE_WORDS = UPGRADED | word_set("""
    upgrade upgrades update updated updating bump bumps move moved moving migrate migrated migrating switch switched
    switching went going go jump jumped jumping downgrade installed installing took pulled
""")

# Words of the conversation, and of upgrading in general. They say nothing of which change is meant.
CHATTER = (CHANGE_WORDS - word_set("update updated migrate switch")) | word_set("""
    hi hello hey thanks thank thx please pls team folks guys help appreciate appreciated pointers advice idea ideas
    anyone anybody someone somebody nobody anything something everything nothing thing things stuff question ticket
    wondering wonder know tell told says said saying see saw seen seeing seem seems seemed look looks looking think
    guess want wanted need needs needed trying tried planning planned got gets getting way really basically
    actually exactly suddenly apparently randomly occasionally sometimes still already now today yesterday tonight week
    sprint morning ago recently last later earlier since after before anymore longer ever again though although however
    like fine ok okay well good great sorry urgent asap bit lot lots couple few several dozens half many much more most
    version versions release releases released latest newer older change changes changed changing different differently
    difference differences behave behaves behaviour behavior happen happens happened happening break breaks breaking
    broke broken work works worked working used started stopped problem problems issue issues bug bugs fix fixed
    intentional intended purpose expected known aware mentioned anywhere specifically regarding around between
    affect affects affected im ive dont doesnt didnt isnt cant wont whats not no yes all only even right one
""")

FILLERS = word_set(
    "a an the we our us i my it is are was were be been has have had do does did that this there so just"
)

NOT_NAMES = (STOP_WORDS | CHANGE_WORDS) | word_set("""
    since after before until till under between using running run runs ran now still version versions release latest
    new old say says vs versus over up back not no only all like than around either currently trying planning
""")

# What people call their own software.
OURS = word_set("""
    project projects app apps application applications service services api apis server servers site backend frontend
    repo monorepo codebase code dependencies dependency deps package packages library libraries libs gems crates
    production prod staging stack major minor patch lockfile refresh rebuild deploy deployment rollout pr
""")

# Words that come before a number without being a package: "status 404", "took about 2.5".
EVERYDAY = (CHATTER | OURS) | word_set("""
    status error line page port step item row column number invoice order case returns return returned times day days
    top first next level size limit timeout value count total http tls ssl utf oauth build stuck pinned stay staying
    fails failing failed throws crashes plan plans tier seats account subscription option section attempt
""")

UNITS = word_set("""
    ms s sec secs second seconds min mins minute minutes h hour hours day days week weeks month months year years kb
    mb gb tb bytes k x times percent users rows items tests seats people files am pm dollars euros
""")

# What packages run on and are installed with. Moving to a newer one is a circumstance that their notes may speak of.
PLATFORMS = word_set("""
    python py pypy node nodejs deno bun java jdk jre kotlin android ios net netcore dotnet core framework sdk ruby
    jruby go golang rust rustc php elixir erlang otp typescript ts swift xcode gradle maven windows macos linux
    ubuntu debian alpine docker chrome firefox safari postgres postgresql mysql mariadb sqlite openssl studio
    pip poetry npm yarn pnpm nuget composer cargo bundler dependabot renovate
""")

# All that a request for everything that breaks is made of. A word outside these names a topic.
LIST_WORDS = (CHATTER | OURS | NOT_NAMES) | word_set("""
    list give send show summary summarise summarize overview full complete every checklist watch out gotchas plan
    incompatibilities incompatible backwards backward expect ahead prepare check review worry careful safe risk risks
    risky involved take migration guide notes month quarter next soon likely potentially possibly important main get
    make sure removed removals newest current straight lts
""")

# Tickets tell what happened in everyday words, and notes tell the cause in the trade's. Each line is one notion.
SYNONYMS = """
slow slower sluggish performance perf latency speed faster
hang hangs freeze frozen stuck deadlock stall
crash panic segfault abort
throw raise exception
leak memory oom
redirect 301 302 303 307 308
unauthorized 401 authentication auth
forbidden 403 denied blocked
cache 304 etag
config configuration settings
env environment
param parameter argument arg kwarg
option flag
dir directory folder
db database
ssl tls https
cert certificate
regex regexp
serialize serialise serialization dump marshal
deserialize deserialise unmarshal parse
remove drop gone
rename renamed alias
null none nil undefined
int integer
str string
bool boolean
dict dictionary hash map
array list
timezone tz utc
date datetime timestamp
order sort ordering
duplicate twice repeated
async asynchronous
sync synchronous
concurrent parallel race thread
commonjs cjs
esm mjs
typescript ts
javascript js
uppercase lowercase casing
whitespace spaces
newline linebreak crlf
url uri
cli command
log logging logger
minimum msrv
deps dependency
escape encode quote
compress gzip decompress
"""
_RELATED: dict[int, set[int]] = {}
for _line in SYNONYMS.splitlines():
    for _word in _line.split():
        _RELATED.setdefault(term(_word), set()).update(map(term, _line.split()))


def related_terms(some_words: Iterable[str]) -> set[int]:
    return {other for word in some_words for other in _RELATED.get(term(word), ())}


def content_words(text: str) -> list[str]:
    """The words that say what a text is about."""
    return list(filter(_is_content, words(text)))


@lru_cache(maxsize=20_000)
def _is_content(word: str) -> bool:
    return bool(word_terms(word)) and re.split("['’]", word.lower())[0] not in CHATTER


def missing_names(text: str) -> list[str]:
    """The names that an error message says are not there."""
    return [quoted or called for quoted, called in MISSING.findall(text)]


def condensed(text: str) -> str:
    """A query less its punctuation and fillers. It embeds a third quicker, and finds as much."""
    return " ".join(word for word in words(text) if word.lower() not in FILLERS) or text
