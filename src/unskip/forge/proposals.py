"""The bot's one pull request with the patch."""

import sys

from unskip.errors import JobError
from unskip.forge import messages
from unskip.forge.mirror import Mirror
from unskip.forge.repository import Repository, marker
from unskip.forge.tasks import Result
from unskip.report import markdown

_KEY = "proposal"
_BRANCH = "unskip/patch"


def propose(repository: Repository, mirror: Mirror, base: str, result: Result) -> None:
    dossier = result.dossier
    if dossier is None:
        raise JobError(f"No patch is proposed: {result.error}")
    pull = repository.own_pull(_KEY)
    branch = pull.branch if pull else _BRANCH
    tip, trunk = mirror.branch(branch), mirror.branch(repository.default_branch)
    if tip and not mirror.has_only_own_commits(tip, trunk):
        if pull:
            text = "A person has committed to this branch, so I leave it as it is.\n\n"
            repository.say(pull.number, _KEY, text + markdown.render(dossier, with_patch=True))
            print(f"Pull request {pull.number} has a person's commits, and is left as it is.", file=sys.stderr)
            return
        branch = f"{_BRANCH}-{base[:7]}"
        if (tip := mirror.branch(branch)) and not mirror.has_only_own_commits(tip, trunk):
            raise JobError(f"No patch is proposed, since {branch} has a person's commits. Delete that branch.")
    if not dossier.diff:
        is_whole = not dossier.stopped and not any(job.error for job in dossier.jobs)
        if pull and is_whole:
            repository.say(pull.number, _KEY, f"Nothing of this is proven at {base[:10]} any more.")
            repository.edit_pull(pull.number, state="closed")
        print("No skip is proven stale, so no patch is proposed.", file=sys.stderr)
        return
    title, body = messages.title(result), f"{markdown.render(dossier)}\n{marker(_KEY)}"
    commit = mirror.commit(base, dossier.diff, f"{title}\n\nEach passed on its jobs, and the whole suite confirms it.")
    if not tip or not mirror.is_same(tip, commit):
        mirror.push(commit, branch, tip)
    if pull:
        repository.edit_pull(pull.number, title=title, body=body)
    else:
        pull = repository.open_pull(branch, title, body)
    print(f"Pull request {pull.number} holds the patch.", file=sys.stderr)
