"""`unskip why`."""

import argparse
import os
import re
from collections.abc import Sequence

from unskip.engine import explaining
from unskip.engine.workspace import Workspace
from unskip.model.verdicts import Verdict
from unskip.report import data, why
from unskip.report.page import Page
from unskip.syntax import Document


def main(arguments: argparse.Namespace) -> int:
    workspace = Workspace()
    subject: str = arguments.subject
    if re.fullmatch(r"[^\[]+:\d+", subject) or os.path.exists(subject):
        test, (skips, _) = "", workspace.select(workspace.targets([subject]))
        judgement, jobs = explaining.on_record(workspace, skips)
        verdicts: Sequence[Verdict] = judgement.verdicts
    else:
        test, skips = explaining.skips_near(workspace, subject)
        judgement, jobs = explaining.on_record(workspace, skips, about=test)
        verdicts = judgement.verdicts
    commits = workspace.commits([verdict.skip for verdict in verdicts])
    if arguments.format == "json":
        data.show({"skips": [data.verdict(verdict, commits) for verdict in verdicts]})
        return 0
    for verdict in verdicts:
        source = Document.decode(workspace.tree.read(verdict.skip.file)).data.decode().replace("\r", "").split("\n")
        why.show(verdict, source, commits.get(verdict.skip.id), jobs, judgement.confirmations, test)
    if not verdicts:
        Page().line(f"No skip that unskip knows of stands on {subject}.")
    return 0
