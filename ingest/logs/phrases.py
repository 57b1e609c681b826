"""Tells from its words what a line means: that work goes on, that a peer was lost, that something else failed.

Every pattern is matched against a bounded part of a line, in lower case.
"""

from functools import lru_cache

from ingest.logs.model import Role
from ingest.patterns import lazy


class Phrases:
    """Finds any of several phrases, near the start or the end of a text."""

    def __init__(self, *phrases: str) -> None:
        pattern = lazy("|".join(phrases))
        self._search = lru_cache(maxsize=512)(lambda text: pattern.search(text))

    def __call__(self, text: str) -> bool:
        # The ranks of a job print the same line with other numbers, which are then searched once.
        return self._search(_DIGITS.sub("1", shortened(text).lower().strip())) is not None


_DIGITS = lazy(r"[1-9]\d*")
"""Every number but 0 is 1 by the time that a phrase is looked for."""


def shortened(text: str) -> str:
    return text if len(text) <= 600 else f"{text[:400]} {text[-200:]}"


is_lost_peer = Phrases(
    r"collective operation timeout|watchdog (?:got stuck|timeout)",
    r"nccl (?:communicator was aborted|timeout)|ncclremoteerror",
    r"nccl operations have failed|to avoid data inconsistency|(?:timeout at|last enqueued) (?:nccl )?work",
    r"first pg on this rank|dump (?:signal|debug info)|flight recorder|heartbeat monitor|failure detected by watchdog",
    r"gloo.*(?:timed out|connection (?:closed|reset|refused)|broken pipe|socket closed)",
    r"connection closed by (?:remote )?peer",
    r"rendezvous(?:timeout|connection|closed|state)error|dist(?:store|network)error(?!.*listen)|remote process exited",
    r"timed out initializing process group|client socket has (?:timed out|failed to connect)|socket timeout$",
    r"barrier timed out|failed to pass monitoredbarrier|store->get\(|failed to recv, got \d bytes|exit barrier",
    r"(?:another|other) task (?:died|failed)|stopped sending heartbeats|coordination ?service.*(?:unavailable|error)",
    r"horovod has been shut down|horovodinternalerror|fetchfailedexception|commclosederror",
)
"""The process lost another one, whose own error is the reason."""

is_wrapper = Phrases(
    # Launchers and pools, whose child has printed its own error.
    r"childfailederror|calledprocesserror|returned non-zero exit status|process(?:raised|exited)exception",
    r"failed \(exitcode",
    r"exit(?:s|ed|ing)? with (?:return |exit |error |non-zero |a non-zero )?(?:code|status)(?!\W{1,3}0)",
    r"exit (?:status|code):? -?1\W*$|^exit 1",
    r"(?:failed|terminated) with (?:exit |return )?(?:code|status) -?\d\W*$|sub-process exited",
    r"mpi_abort|(?:mpirun|mpiexec|prterun) (?:has exited|detected|noticed)",
    r"primary job +terminated|non-zero (?:exit|status)",
    r"bad termination of one|^srun: error|^make(?:\[\d\])?: \*\*\*",
    r"^npm (?:err|error)|command failed\W*$|subprocess-exited-with",
    r"brokenprocesspool|terminatedworkererror|dataloader worker \(pid.*exited unexpectedly|pin memory thread exited",
    r"(?:worker|process|proc|actor|engine|child)\b.{0,60}(?:(?:died|is dead)\W*$|(?:died|exited) unexpectedly)",
    r"killedworker|engine is already dead",
    r"(?:worker|shard \d|core|proc|process|application|server|engine) "
    r"(?:failed to (?:boot|start)|(?:startup|initialization) failed)",
    r"^shutting down\W*\w*$|app failed to load\.$",
    r"haltserver|shardcannotstart|shardfailed|webserverfailed|shard \d crashed|error: downloaderror$|enginedeaderror",
    r"failed to load all models|trials did not complete|trainingfailederror|aborting job|sparkuserappexception",
    r"run \(id .*\) failed|job '.*' failed|error is not recoverable|exiting with failure status|child returned status",
    r"failed to wait for worker container|^eoferror$",
    r"^(?:\w+error: )?(?:\[errno \d\] )?(?:broken pipe|connection reset by peer)$",
    r"worker died or was killed|workers died|^slurmstepd.* cancelled at|^_?queue\.empty$",
    # Exceptions that carry another one.
    r"in user code:$|following operation failed in",
    r"exceptiongroup|remotetraceback|raytaskerror|py\djjavaerror|pythonexception|tenacity\.retryerror|^systemexit",
    r"caught \w+ in (?:dataloader|replica|pin memory)|job aborted due to stage failure.*(?:exception|error): ",
    r"invocationtargetexception|exception thrown in awaitresult|^[\w.]+executionexception: [\w.]+(?:exception|error)",
    # Words that only point elsewhere, or only say that it is over.
    r"(?:see|check|look at) (?:the )?(?:\w+ ){0,3}(?:above|for (?:the )?root cause)|previous errors?\b|errors? above",
    r"^\W*(?:\w+(?:error|exception): |error: |fatal: )?(?:[\w./-]{1,100} ){0,2}(?:has )?"
    r"(?:failed|aborted|crashed)\W*(?:exiting|aborting|shutting down)?\W*$",
    r"^\W*(?:exiting|aborting|giving up|execution halted|compilation terminated)\W*$",
    r"error executing job with overrides",
    # The process was told to stop.
    r"keyboardinterrupt|signalexception|cancellederror|death signal",
)
"""The error only says that something else failed, or that the process was stopped."""

is_harmless = Phrases(
    r"unable to register cu\w+ factory|computation placer already registered|failed call to cuinit|tf-trt warning",
    r"could not (?:load dynamic library|find cuda drivers)|all log messages before absl|unable to load native-hadoop",
    r"dependency resolver does not currently|cannot set terminal process group|no job control|no version information",
    r"^(?:\w*warning|warn|note|hint|info|debug|debconf|notice)\b|\wwarning: |^warnings\.warn|from ld_preload cannot be",
    r"\b(?:0|no|without|zero) (?:errors?|fail(?:ures?|ed))\b",
    r"\b(?:errors?|fail(?:ed|ures?))[\"']?\s*[=:]\s*(?:0(?![\w:.]| \w)|none|null|false|\[\])",
    r"error[ _](?:rate|count|file)|(?:squared|absolute|val|validation|test|train|training|top-?\d)[ _-]error|^[+]+ ",
    r"^(?:failures|root cause \(first observed failure\)):$",
    r"leaked \w+ objects|destroy_process_group|were not (?:used|initialized)|non-?fatal|^slf\dj: |no such process",
    r"^nonetype: none$|^failed to add the host to the list",
    r"nccl warn (?:failed to open libibverbs|could not find a path for pattern)",
)
"""Programs print this while all is well, whatever its level."""

says_it_retries = Phrases(
    r"(?<!not )(?<!after )\bretrying|will (?:be )?retr|\bretry (?:in|\d)|trying again|try again in \d|reconnecting",
)

says_it_does_without = Phrases(
    r"fall(?:ing|s)? ?back|\bignor(?:ing|ed)\b|\bskipp(?:ing|ed)\b",
    r"\bcontinuing|\bproceeding|using (?:the )?defaults?\b",
)

is_work = Phrases(
    r"\b(?:step|epoch|iter|iteration|batch|round|trial|global_step)s?\W{0,3}\d",
    r"\bloss\W{0,4}\d|\d%\||\d/\d \[|^\[\d\]\s",
    r"http/\d(?:\.\d)?\"? \d|\b(?:get|post) /|\bsucce(?:ss|eded)|\bconnected\b|\brecovered|\bresum(?:ed|ing)",
    r"listening on|(?:is|server) ready|startup complete|running on http|\bprocessed\b|\bfinished task",
    r"(?:training|job|run|evaluation) (?:is )?(?:complete|finished|done)|\bsaved\b|\bwrote\b|throughput",
)
"""The program is doing its work, so it got over what came before."""

is_saving = Phrases(r"\b(?:sav(?:ing|ed)|wrote|writing|upload)")
"""A program may do this on its way out, too."""

is_shutdown = Phrases(
    r"shut(?:ting)? ?down|\bstopp(?:ing|ed)|\bclos(?:ing|ed)\b",
    r"clean(?:ing|ed)? ?up|\bterminat(?:ing|ed)|\bexit(?:ing|ed)?\b",
    r"\bkill(?:ing|ed)|\bsig(?:term|int)|\bdeleting|\bremov(?:ing|ed)|\bcancel|\bunload|\bcleared|\bflush|\bdestroy",
    r"^exception ignored|^wandb:|^comet |view (?:run|experiment)",
    r"waiting for|in-flight|^[+]+ |^node\.js v|^\W*$|nccl info",
    r"^(?:time|host|rank|exitcode|error_file|traceback) *:|^\[\d\]:$|no_other_failures",
    r"\d (?:internal server error|service unavailable)$",
)
"""What a program prints on its way out, which is no sign that it goes on."""

speaks_of_failure = Phrases(
    r"\b(?:errors?|fatal|fail(?:ed|ure|s)?|cannot|can't|can not"
    r"|could not|couldn't|unable to|denied|refused|forbidden)\b",
    r"\b(?:unauthorized|invalid|illegal|missing|unknown|unrecognized"
    r"|unexpected|unsupported|corrupt\w*|mismatch\w*|abort\w*)\b",
    r"\bnot (?:found|set|defined|supported|available|permitted|allowed|enough|an? )|does(?: not|n't) (?:exist|match)",
    r"\bno (?:such|space left|module|route to)",
    r"\bno .{1,40} (?:found|available|given|specified)|out of (?:memory|range)",
    r"timed out|is required|must (?:be|have|set)|already (?:in use|exists)",
    r"\bexceed(?:ed|s)|\bexpired|\bdiverged|is (?:nan|empty)",
    r"\b(?:bad|wrong|incompatible|incorrect|exhausted)\b|too (?:large|small|long|old|few)|: not \w",
    r"please (?:set|provide|specify)|\bexpected .{1,80}\b(?:got|found)\b",
    r"unbound variable|read-only file|too many|giving up|\binsufficient|\bunreachable|\bundefined|^usage: ",
    r"\blost (?:communication|contact) with",
)

is_aftermath = Phrases(r"^\w+: 'nonetype' object|^unboundlocalerror|^nameerror")
"""A program uses a value that it failed to make."""

is_advice = Phrases(
    r"cuda kernel errors might be|cuda_launch_blocking|torch_use_cuda_dsa|^set .*hydra_full_error|rust_backtrace",
    r"^search for `cuda|^for (?:more|further) information|^\(background on this error|^try '.* --help'",
)
"""A library adds this to every error, so it says nothing about this one."""

is_hint = Phrases(
    r"^\W*(?:you (?:can|may|might|should|need)|if (?:this|you)|please|try|see|check|make sure|consider|use|did you)\b",
    r"^(?:to \w+ |for (?:more|further|details)|set the environment|this (?:usually|may|might|can|could|is likely))",
)
"""The line tells the reader what to do, as those after an error often do."""

says_it_gives_up = Phrases(
    r"giving up|gave up|after \d (?:attempts|retries|tries)|max(?:imum)? (?:number of )?(?:retries|attempts)",
    r"\b(?:exiting|aborting|quitting)\W*$",
)


def says_it_goes_on(text: str) -> bool:
    return says_it_retries(text) or says_it_does_without(text)


def role_of(text: str) -> Role:
    return "peer" if is_lost_peer(text) else "wrapper" if is_wrapper(text.partition("\n")[0]) else "root"
