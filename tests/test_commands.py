"""What counts as a command to the bot."""

import pytest

from unskip.forge.commands import Command, parse


@pytest.mark.parametrize(
    ("comment", "verb", "words"),
    [
        ("@my-bot run ci [unix-cpu, unix-gpu]", "test", ("unix-cpu", "unix-gpu")),
        ("Flaky.\r\n\r\n@My-Bot   RUN  CI[ a ,b ] thanks", "test", ("a", "b")),
        ("thanks, @my-bot run ci [`a`]", "test", ("a",)),
        ("@my-bot test this please", "test", ()),
        ("/TEST  gpu", "test", ("gpu",)),
        ("> @my-bot run ci [a]\n\n/test b", "test", ("b",)),
        ("@my-bot unskip tests/A.py:3 lib", "unskip", ("tests/A.py:3", "lib")),
        ("@my-bot ok to test", "approve", ()),
        ("@my-bot dance", "unknown", ()),
    ],
)
def test_a_command(comment, verb, words):
    assert parse(comment, "my-bot") == [Command(verb, words)]


@pytest.mark.parametrize(
    "comment",
    [
        "> @my-bot run ci [all]",
        "> said:\n@my-bot run ci [all]",
        "```\n@my-bot run ci [all]\n```",
        "````\n```\n/test a\n````",
        "- ~~~\n  /test a",
        "    /test a",
        "Say `@my-bot run ci [all]` or\n`/test a`",
        "<!-- /test a -->\n<pre>\n/test a\n</pre>",
        "@my-bot2 run ci [all]",
        "see /test a, and ask @my-bot about it",
    ],
)
def test_no_command(comment):
    assert parse(comment, "my-bot") == []
