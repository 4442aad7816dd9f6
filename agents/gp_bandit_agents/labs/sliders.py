"""Sliders that redraw a lab's figure."""

from collections.abc import Callable
from typing import Any, TypeVar

Plot = TypeVar("Plot", bound=Callable[..., None])


def with_sliders(**sliders: Any) -> Callable[[Plot], Plot]:
    """Decorate a function that draws with pyplot, to show its figure beneath ipywidgets sliders.

    Each slider sets the function's argument of the same name. The function does not call `show`.
    """
    # ipywidgets' `interact` draws into an Output widget. nbclient, on which nbgrader runs, then
    # sometimes misses that the cell has ended, and waits out its whole time limit.
    import ipywidgets
    from IPython.display import display
    from matplotlib import pyplot

    from gp_bandit_agents.benchmark.show.exports import image

    def show(plot: Plot) -> Plot:
        layout = {"height": "28em", "object_fit": "contain", "object_position": "left top"}
        picture = ipywidgets.Image(layout=layout)
        failure = ipywidgets.Label()

        def draw() -> None:
            try:
                plot(**{name: slider.value for name, slider in sliders.items()})
                pyplot.tight_layout()
                picture.value = image(pyplot.gcf(), "png")
            finally:
                pyplot.close()

        def redraw(_: object) -> None:
            try:
                draw()
                failure.value = ""
            except Exception as error:  # the notebook would show nothing of it
                failure.value = f"These values raised {error!r}"

        draw()
        for name, slider in sliders.items():
            slider.description, slider.continuous_update = name, False
            slider.observe(redraw, "value")
        display(ipywidgets.VBox([*sliders.values(), failure, picture]))  # type: ignore[no-untyped-call]
        return plot

    return show
