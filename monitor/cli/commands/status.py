from ..common import HERE, JsonOption, StudyOption, open_study, say, say_json, say_table

_LATEST = 8


def command(study: StudyOption = HERE, json: JsonOption = False) -> None:
    """Show waves, coverage, failures and the next sitting."""
    from ....waves.costs import in_words

    opened = open_study(study)
    status, due = opened.status(), opened.next_sitting()
    if json:
        return say_json(vars(status) | {"next_sitting": due})
    names = status.waves["wave"].unique(maintain_order=True).to_list()
    if not names:
        say("No waves yet. Capture one with `driftfloor wave`, or bring answers with `driftfloor import`.")
    shown = names[-_LATEST:]
    tables = {
        "Waves"
        if shown == names
        else f"The latest {_LATEST} of {len(names)} waves (--json has all)": status.waves,
        "Failures": status.failures,
        "Costs": in_words(status.costs),
        "Replies that came from a cache, and count once": status.caches,
        "Imports": status.imports,
        "Set aside": status.exclusions,
        "Citations per answer that are held until a repair or `driftfloor confirm`": status.held_citations,
    }
    for title, frame in tables.items():
        if "wave" in frame:
            frame = frame.filter(frame["wave"].is_in(shown))
        if frame.height:
            say(f"{title}:")
            say_table(frame.columns, frame.rows())
    if status.month:
        say(status.month.worded())
    if status.preregistered:
        say(
            f"Preregistered as {status.preregistered[:12]}. Departures:{'' if status.departures else ' none'}"
        )
        for departure in status.departures:
            say(f"  {departure}")
    if due:
        say(f"Next scheduled sitting: {due}")
