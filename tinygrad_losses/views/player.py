"""The step-through page: each passage of a worked solution, tied to parts of the drawing."""

from __future__ import annotations

from itertools import chain

from .._pages import page
from .drawing import check_size, dot_source, node_ids
from .render import NoGraphvizError, TooLargeError, render
from .trace import Trace
from .worked import Passage


def player(
    trace: Trace, title: str, sections: dict[str, list[Passage]], findings: list[str]
) -> str:
    """The page's HTML. Where the graph cannot be drawn, the page says why and has the steps."""
    svg = excuse = ""
    try:
        check_size(trace.nodes)
        svg = render(dot_source([trace]), "svg").decode()
        svg = svg[svg.index("<svg") :]
    except (TooLargeError, NoGraphvizError) as problem:
        excuse = str(problem)

    frames = [(heading, passage) for heading, part in sections.items() for passage in part]
    cues = _cues(trace, [passage for _, passage in frames]) if svg else []
    values = {"svg": svg, "excuse": excuse, "frames": frames, "cues": cues}
    return page("views/player.html", title=title, findings=findings, **values)


def _cues(trace: Trace, passages: list[Passage]) -> list[dict[str, list[str]]]:
    """For each passage, the ids of the drawing's parts that it is about, and that it reveals."""
    ids = node_ids(trace)
    completing = {step.input: step for step in trace.steps}
    events: dict[object, list[str]] = {node: [f"{ids[node]}_value"] for node in trace.nodes}
    events["seed"] = [f"{ids[trace.output]}_grad"]
    for step in trace.steps:
        events[step] = [f"{ids[step.output]}_in{step.position}"]
        events[step] += [f"{ids[step.input]}_grad"] * (completing[step.input] is step)

    reveals, position = list(events.values()), {event: i for i, event in enumerate(events)}
    done, cues = 0, []
    for passage in passages:
        event: object = passage.step or passage.node
        if passage.step:
            edge, key = events[event][0], ids[passage.step.output]
            current = [ids[passage.step.input], f"{key}_op", edge]
        elif passage.node is not None:
            current = [ids[passage.node], f"{ids[passage.node]}_op"]
        else:
            current = []
        if passage.node is trace.output and not passage.step and done > position[trace.output]:
            event = "seed"  # the output's second turn starts the backward pass
        # Whatever the solution left out appears with the next passage that it shows.
        reached = done if event is None else position[event] + 1
        cues.append({"current": current, "reveal": [*chain(*reveals[done:reached])]})
        done = reached
    return cues
