"""The comment bot, for GitHub and Gitea. `bot.py` is all that it does; `actions.py` and `server.py` are its doors."""
