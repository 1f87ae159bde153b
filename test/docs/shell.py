"""Cuts a block of shell into commands, and checks those that cannot run here."""

import re
import shlex
import subprocess
from collections.abc import Iterator
from functools import cache

from pages import ROOT

EXCUSE = re.compile(r"(^|\s)# (needs|takes) ", re.MULTILINE)
# These need a GPU, or run a whole suite.
FOR_BENCHMARKS = re.compile(r"--device (cuda|gpu)|--vs \S*cublas|--suite bench/")
# These install things, or build and test the project that is being tested.
NEVER_RUN = re.compile(
    r"\s*(\w+=\S* +)*(\./dev (?!exec)|\.ci/run|(python3? -m |\S*/)?pip3? |sudo |apt-get"
    r" |ctest|.*/lit |git clone|cmake --preset|cmake --build build(\s|$))"
)


def is_complete(script: str) -> bool:
    """Bash only warns of a here-document that has not ended."""
    check = subprocess.run(
        ["bash", "-n"], input=script, text=True, capture_output=True, check=False
    )
    return not script.endswith("\\\n") and not check.stderr


def split_commands(script: str) -> Iterator[str]:
    command = ""
    for line in script.splitlines(keepends=True):
        command += line
        if is_complete(command):
            yield command
            command = ""
    if command:
        raise SyntaxError(f"bash cannot parse this:\n{command}")


def is_excused(command: str) -> bool:
    return bool(
        EXCUSE.search(command)
        or FOR_BENCHMARKS.search(command)
        or NEVER_RUN.match(command)
    )


@cache
def help_of(*command: str) -> str:
    return subprocess.check_output([*command, "--help"], text=True)


def split_pipeline(command: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(
        command.replace("\\\n", " "), posix=True, punctuation_chars=True
    )
    lexer.whitespace_split = True
    words: list[str] = []
    for word in [*lexer, ";"]:
        if word in {"|", "||", "&&", ";"}:
            yield words
            words = []
        else:
            words.append(word)


def find_unknown_words(command: str) -> Iterator[str]:
    """Gives the subcommands and flags of Hetero's programs that no help lists."""

    def unlisted(words: list[str], *program: str) -> Iterator[str]:
        for word in words:
            name = word.partition("=")[0]
            if not re.search(
                rf"(?<![\w-]){re.escape(name)}(?![\w-])", help_of(*program)
            ):
                yield name

    for words in split_pipeline(command):
        if words[:1] == ["./dev"]:
            yield from unlisted(words[1:2], str(ROOT / "dev"))
            words = words[2:] if words[1:2] == ["exec"] else []
        while words and re.match(r"\w+=", words[0]):
            words = words[1:]
        flags = [word for word in words if re.match(r"--?[a-z]", word)]
        if words[:1] == ["hetero-opt"]:
            yield from unlisted(flags, "hetero-opt")
        elif words[:1] == ["hetero"]:
            yield from unlisted(words[1:2], "hetero")
            yield from unlisted(flags, *words[:2])
