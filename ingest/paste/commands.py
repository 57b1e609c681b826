"""Splits a paste at its prompt lines, and reads the kubectl command on each of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ingest.logs import looks_like_log, read_log
from ingest.paste.names import NAME
from ingest.paste.normalize import CLOSE, OPEN
from ingest.patterns import lazy

_PROGRAM = lazy(r"(?<![\w.-])(?:(?:microk8s\.)?kubectl(?:\.exe)?|kubecolor|oc|kc|k|k(?:g|d)[a-z]{1,3}|klf?) +(?=\S)")
_ALIASES = {"kgp": "get pods", "kgpa": "get pods -A", "kdp": "describe pods", "kl": "logs", "klf": "logs"}
_ALIASES |= {"kgno": "get nodes", "kdno": "describe nodes", "kge": "get events", "kgd": "get deployments"}
_SIGNS = "$#>%\u276f\u279c\u03bb\u00bb\u2717\u2192!"
_WRAPPERS = lazy(r"(?:(?:sudo|time|watch|microk8s|minikube|k3s|k0s|-n ?\d+|[A-Z_]+=\S*|Every [\d.]+s:) +)*+\S*/?")
_PROMPT = lazy(
    r"(?:\([\w .-]{1,40}\) ?)?(?:\[?[\w.-]{1,40}@[\w.-]{1,80}[: ][^$#%]{0,200}[$#%]|PS [^>]{1,200}>"
    r"|(?:~[^\s$]{0,200}|bash[\d.-]{0,8})?\$|[\u276f\u279c])(?: |$)"
)
_OUTPUT = lazy(r"(?:Normal|Warning) |Message: |message: |\"|\S+ +(?:\S+ +)?(?:Normal|Warning) ")
_LAST_WORDS = lazy(r"(?:describe +\S+|logs) +[a-z0-9-]+(?: +-\S+(?: +[a-z0-9-]+)?)*+")
"""A command that ends a sentence."""
_GLUED = lazy(r"(Events: +<none>)(\S.*)")
_READING = ("get", "describe", "logs", "log", "events", "cluster-info")
_OTHER = (
    "apply",
    "create",
    "delete",
    "edit",
    "exec",
    "patch",
    "rollout",
    "scale",
    "top",
    "version",
    "config",
    "run",
    "drain",
    "cordon",
    "uncordon",
    "label",
    "annotate",
    "taint",
    "auth",
    "wait",
    "port-forward",
    "debug",
    "set",
)
_SPELLINGS = {"--namespace": "-n", "--container": "-c", "--output": "-o", "--selector": "-l", "--previous": "-p"}
_VALUED = {"-n", "-c", "-o", "-l", "-L", "-s", "--context", "--kubeconfig", "--cluster", "--user", "--as", "--tail"}
_VALUED |= {"--since", "--since-time", "--sort-by", "--field-selector", "--for", "--types", "--server", "--token"}
_NAME = lazy(NAME)
_LONGEST = 2000
_ECHO = lazy(
    r"\$ (?!(?:sudo )?(?:helm|argo|kn|kustomize|kfctl|istioctl|kind|minikube"
    r"|docker|crictl|ssh|curl|cat|journalctl)\b)\S"
)
"""A command as a script or a CI runner echoes it, unless it is one with which people look into a cluster."""
_NEAR = 12


@dataclass(frozen=True)
class Command:
    """Holds a parsed kubectl command. `Command()` stands for text with no such command above it."""

    verb: str = ""
    resource: str = ""
    """The kind as it was typed, or empty if there were several."""
    names: tuple[str, ...] = ()
    flags: dict[str, str] = field(default_factory=dict)
    """The values by the flag's short name, where there is one."""
    filtered: bool = False
    """Whether the output went through a pipe or to a file, so what follows may be a part of it, or none."""
    typed: bool = False
    """Whether the command stands at a prompt or alone on its line, and is not just mentioned in a sentence."""

    @property
    def namespace(self) -> str:
        return self.flags["-n"] if _NAME.fullmatch(self.flags.get("-n", "")) else ""

    @property
    def name(self) -> str:
        return self.names[0] if len(self.names) == 1 else ""

    @property
    def everywhere(self) -> bool:
        return "-A" in self.flags or "--all-namespaces" in self.flags

    @property
    def reads(self) -> bool:
        return self.verb in _READING

    @property
    def labels(self) -> dict[str, str]:
        """Returns the labels that the selector demands, and that every object in the output therefore has."""
        pairs = (term.replace("==", "=").partition("=") for term in self.flags.get("-l", "").split(","))
        return {key: value for key, sign, value in pairs if sign and key and not key.endswith("!")}


@dataclass
class Section:
    """Holds a command and the lines below it, up to the next command."""

    command: Command
    number: int
    """The command's line number."""
    lines: list[str] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    ended_by_prompt: bool = False


def sections(lines: list[tuple[int, str]]) -> Iterator[Section]:
    section = Section(Command(), 1)
    for number, line in _logical(lines):
        command = parse(line)
        if command is None or (not command.verb and _is_echo(line, section)):
            section.lines.append(line)
            section.numbers.append(number)
        else:
            section.ended_by_prompt = command.typed
            yield section
            section = Section(command, number)
    yield section


def _is_echo(line: str, section: Section) -> bool:
    """Tells whether a log goes on with a command that its script echoed. One that has shown its error has ended."""
    if not _ECHO.match(line) or section.command.verb not in ("logs", ""):
        return False
    last = "\n".join(section.lines[-_NEAR:]).rpartition(OPEN)[2]
    if CLOSE in last or not (section.command.verb or looks_like_log(last)):
        return False
    return read_log(last).first_error is None


def _logical(lines: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Joins a command that a backslash continues, and parts a prompt from output that lacked its last newline."""
    held = ""
    for number, line in lines:
        line, held = held + line, ""
        if line.endswith(" \\") and len(line) < _LONGEST and _PROGRAM.search(line):
            held = line[:-1]
        elif glued := _GLUED.fullmatch(line):
            yield from ((number, glued[1]), (number, glued[2]))
        else:
            yield number, line


def parse(line: str) -> Command | None:
    """Parses a line as a command, or returns None. A prompt with no kubectl command gives one with no verb."""
    line = line.strip()
    if len(line) > _LONGEST or _OUTPUT.match(line):
        return None
    prompted = _PROMPT.match(line) is not None
    for program, _ in zip(_PROGRAM.finditer(line), range(4), strict=False):
        before, word, rest = line[: program.start()], program[0].strip(), line[program.end() :]
        lead = before[max(map(before.rfind, _SIGNS)) + 1 :].lstrip()
        typed = prompted or "\u279c" in before or (_WRAPPERS.fullmatch(lead) is not None and lead[-1:] in " /")
        if before.endswith("`"):
            typed, rest = before == "`", rest.partition("`")[0]
        elif not typed and not (word == "kubectl" and (line.endswith(":") or _LAST_WORDS.fullmatch(rest))):
            continue
        if command := _arguments(f"{_ALIASES.get(word, '')} {rest.removesuffix(':')}", typed):
            return command
    return Command(typed=True) if prompted else None


def _arguments(text: str, typed: bool) -> Command | None:
    # Editors turn one hyphen into an en dash, and two into an em dash.
    text, *piped = re.split(r"[|;]|&&| \d?>| #", text.replace("\u2013", "-").replace("\u2014", "--"), maxsplit=1)
    tokens = iter(token.strip("'\"*") for token in text.split())
    words: list[str] = []
    flags: dict[str, str] = {}
    for token in tokens:
        if not token.startswith("-"):
            words.append(token)
            continue
        flag, sign, value = token.partition("=")
        if not token.startswith("--") and len(flag) > 2 and flag[:2] in _VALUED:
            flag, sign, value = token[:2], "=", token[2:]
        flag = _SPELLINGS.get(flag, flag)
        flags[flag] = value.strip("'\"") if sign or flag not in _VALUED else next(tokens, "")
    if not words or words[0] not in (_READING + _OTHER if typed else _READING):
        return None
    verb, *words = words
    if verb in ("logs", "log"):
        verb, words = "logs", words if words and "/" in words[0] else ["pod", *words]
        if len(words) > 2 and typed:
            flags.setdefault("-c", words[2])
        words = words[: 1 if "/" in words[0] else 2]
    elif verb == "events":
        words = ["events"]
    resources = {word.partition("/")[0] for word in words if "/" in word} or set(words[:1])
    names = [word.partition("/")[2] for word in words if "/" in word] or words[1 : None if typed else 2]
    resource = resources.pop() if len(resources) == 1 else ""
    if "," in resource or resource == "all":
        resource = ""
    return Command(verb, resource, tuple(filter(_NAME.fullmatch, names)), flags, bool(piped), typed)
