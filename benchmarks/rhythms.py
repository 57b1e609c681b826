"""Writes the logs of simulated training jobs. The formats imitate common trainers, and the shares are guesses."""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp, log
from random import Random

from tests.support.kubelet import Log
from tests.support.objects import HOUR, START

ANNOUNCED = 0.7
"""The share of jobs that print a line before they evaluate, and of those that do before they save."""
_BUFFER = 8192
_ROUND = (100, 200, 250, 500, 1000, 2000, 2500, 5000, 10_000, 20_000, 50_000, 100_000)


@dataclass
class Step:
    number: int
    epoch: int
    in_epoch: int
    per_epoch: int
    loss: float

    @property
    def bar(self) -> str:
        drawn = f"{100 * self.in_epoch // self.per_epoch:3}%|{'#' * 30}| {self.in_epoch}/{self.per_epoch}"
        return f"\rEpoch {self.epoch}: {drawn} [03:11<41:07, 1.92it/s, loss={self.loss:.3f}]"

    @property
    def ends_epoch(self) -> bool:
        return self.in_epoch == self.per_epoch


STYLES: dict[str, Callable[[Step], str]] = {
    "plain": lambda s: f"step {s.number} loss {s.loss:.4f}\n",
    "with totals": lambda s: f"Epoch: [{s.epoch}][{s.in_epoch}/{s.per_epoch}]\tTime 0.31 (0.33)\tLoss {s.loss:.4e}\n",
    "long lines": lambda s: (
        f" iteration {s.number:8}/  900000 | consumed samples: {s.number * 512} | elapsed time per iteration (ms): "
        f"812.4 | learning rate: 3.0E-04 | lm loss: {s.loss:.6E} | grad norm: 0.412 | number of nan iterations: 0 |\n"
    ),
    "JSON": lambda s: f'{{"level": "info", "event": "train", "global_step": {s.number}, "nll": {s.loss:.3f}}}\n',
    "a bar and lines": lambda s: s.bar + (f"\r{{'loss': {s.loss:.3f}, 'epoch': {s.epoch}}}\n" * (s.number % 10 == 0)),
    "buffered": lambda s: f"INFO:root:iter {s.number}: loss {s.loss:.4f}, time 512.33ms, mfu 41.02%\n",
    "only a bar": lambda s: s.bar + "\n" * s.ends_epoch,
    "once an epoch": lambda s: f"Epoch {s.epoch} - 412s - loss: {s.loss:.4f} - val_loss: 0.51\n" * s.ends_epoch,
    "silent": lambda _: "",
}
HELD_OUT: dict[str, Callable[[Step], str]] = {
    "coloured": lambda s: f"[titan] INFO - \x1b[31mstep: {s.number:2}  \x1b[32mloss: {s.loss:7.4f}  memory: 61.20GiB\n",
    "with a prefix": lambda s: (
        f"10/17 09:41:07 - mmengine - INFO - Epoch(train) [{s.epoch}][{s.in_epoch:4}/{s.per_epoch}]  lr: 2.0e-02  "
        f"eta: 9:12:40  data_time: 0.0051  loss: {s.loss:.4f}\n"
    ),
    "a table": lambda s: (
        f"{'-' * 30}\n| time/ fps | 912 |\n| n_updates | {s.number} |\n| value | {s.loss:.3} |\n{'-' * 30}\n"
    ),
    "bare numbers": lambda s: f"{s.number},{s.loss:.5f},0.0003\n",
    "several ranks": lambda s: "".join(f"[rank{rank}]: batch {s.number} ppl {s.loss * 40:.1f}\n" for rank in range(4)),
}
"""Written after the rules. Only the table has since led to a change in them."""
_START_UP = (
    "gpu-1:41:41 [{}] NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P/IPC\n",
    "Downloading shard {} of the data set\n",
    "Loading checkpoint shards: {}\n",
    "/app/train.py:{}: FutureWarning: `torch.cuda.amp.autocast(args...)` is deprecated.\n",
    "Collecting package-{}\n",
)
_EVALUATING = ("***** Running Evaluation *****\n  Batch size = 8\n", "Validating...\n", "computing FID on 50k images\n")
_SAVING = ("Saving model checkpoint to /data/ckpt\n", "writing state to s3://runs/a\n")


def _between(random: Random, least: float, most: float) -> float:
    """Draws so that each order of magnitude is as likely."""
    return exp(random.uniform(log(least), log(most)))


@dataclass
class _Pause:
    every: int
    seconds: float
    spread: float
    line: str


class Job:
    """Runs for 1 to 48 hours at 0.5 to 60 s a step. It starts slowly, evaluates, saves, and is held up by storage."""

    def __init__(
        self, seed: int, styles: dict[str, Callable[[Step], str]], hangs_within: tuple[float, float] | None = None
    ) -> None:
        self._random = random = Random(seed)
        self.style = random.choice(list(styles))
        self._format = styles[self.style]
        self.log = Log(skew=random.choice([0] * 8 + [random.uniform(-600, 600)] * 2))
        self._now, self._held = START, ""
        self._step_time = _between(random, 0.5, 60)
        self._per_epoch = max(round(_between(random, 600, 8 * HOUR) / self._step_time), 10)
        self._pauses = [self._pause(10, 1200, 0.2, _EVALUATING), self._pause(5, 300, 0.4, _SAVING)]
        length = (random.uniform(*hangs_within) if hangs_within else _between(random, 1, 48)) * HOUR
        self._start_up()
        self._train(self._now + length, hangs=hangs_within is not None)
        self.end = self._now
        self.watched_from = START + random.choice([0, 0, random.uniform(0, self.end - START)])

    def _pause(self, least: float, most: float, spread: float, lines: tuple[str, ...]) -> _Pause:
        """Returns a pause after each epoch or after a round number of steps, taking at most a fifth of the time."""
        random = self._random
        wanted = _between(random, 900, 4 * HOUR) / self._step_time
        every = random.choice([self._per_epoch, min(_ROUND, key=lambda steps: abs(log(steps / wanted)))])
        seconds = min(_between(random, least, most), every * self._step_time / 4)
        return _Pause(every, seconds, spread, random.choice(lines) if random.random() < ANNOUNCED else "")

    def _print(self, text: str) -> None:
        self._held += text * (self.style != "silent")
        if self._held and (self.style != "buffered" or len(self._held) >= _BUFFER):
            self.log.write(self._now, self._held)
            self._held = ""

    def _start_up(self) -> None:
        random = self._random
        for line in random.sample(_START_UP, random.randrange(4)):
            gap = _between(random, 0.05, 10)
            for number in range(random.randrange(1, 60)):
                self._now += gap
                self._print(line.format(number))
        self._now += _between(random, 5, 1200)  # It compiles.

    def _train(self, until: float, *, hangs: bool) -> None:
        random, number = self._random, 0
        # Lines come at most about every 2 s, as people set them to.
        stride = random.choice([1, 10]) if self._step_time > 2 else random.choice([10, 50])
        is_each_step = self.style in ("a bar and lines", "only a bar", "once an epoch")
        while self._now < until:
            number += 1
            self._now += self._step_time * random.uniform(0.9, 1.1)
            if random.random() < self._step_time / (2 * HOUR):
                self._now += _between(random, 5, 150)
            if is_each_step or number % stride == 0:
                epoch, in_epoch = divmod(number - 1, self._per_epoch)
                self._print(self._format(Step(number, epoch, in_epoch + 1, self._per_epoch, random.random())))
            for pause in self._pauses:
                if number % pause.every == 0:
                    self._print(pause.line)
                    if hangs and self._now + pause.seconds > until:
                        return
                    self._now += pause.seconds * random.lognormvariate(0, pause.spread)
