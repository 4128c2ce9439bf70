"""A figure that a notebook shows with no help from pyplot. Importing this loads matplotlib."""

import numpy as np
from matplotlib import figure
from matplotlib.backends.backend_agg import FigureCanvasAgg

from cardhall.envs.render.picture import small_png

_SCREEN_DPI = 96


class Figure(figure.Figure):
    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        canvas = FigureCanvasAgg(self)
        canvas.draw()  # type: ignore[no-untyped-call]
        pixels = np.asarray(canvas.buffer_rgba())[..., :3]  # type: ignore[no-untyped-call]
        return small_png(pixels), {"width": round(_SCREEN_DPI * self.get_figwidth())}
