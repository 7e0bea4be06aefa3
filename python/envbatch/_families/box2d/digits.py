"""The glyphs with which CarRacing writes its score, taken from the installed pygame."""

import functools
import importlib

import gymnasium
import numpy as np

from envbatch._backends.native.rows import NotNative, Tables

# As in csrc/families/box2d/digits.hpp.
_SIGNS, _GLYPH_WIDTH, _FINE = "0123456789-e.", 32, 64


@functools.cache
def glyph_tables() -> Tables:
    pygame = importlib.import_module("pygame")
    pygame.font.init()
    font = pygame.font.Font(pygame.font.get_default_font(), 42)
    pictures = (font.render(sign, True, (255, 255, 255), (0, 0, 0)) for sign in _SIGNS)
    glyphs = [pygame.surfarray.array3d(each)[..., 0].T for each in pictures]
    if any(each.shape[1] > _GLYPH_WIDTH or len(each) != len(glyphs[0]) for each in glyphs):
        raise NotNative("The default font of the installed pygame is not the one that we know.")

    def width(text: str) -> int:
        return int(font.size(text)[0])

    # The pen moves in 64ths of a pixel, by an amount that depends on both signs, but pygame tells
    # only whole pixels. So this measures the way round a ring of signs 64 times.
    def ring(signs: str) -> int:
        return width(signs * (_FINE + 1)) - width(signs)

    # A run of a sign whose own advance is odd ends once at each 64th, which acts as a vernier.
    ruler = max(_SIGNS, key=lambda sign: ring(sign) % 2)

    def after_runs(sign: str) -> int:
        return sum(width(ruler * count + sign) - width(sign) for count in range(1, _FINE + 1))

    offset = ring(ruler) - after_runs(ruler)
    from_ruler = {sign: after_runs(sign) + offset for sign in _SIGNS}
    to_ruler = {sign: ring(sign + ruler) - from_ruler[sign] for sign in _SIGNS}
    advances = [
        [ring(one + other + ruler) - to_ruler[other] - from_ruler[one] for other in _SIGNS]
        for one in _SIGNS
    ]
    padded = [np.pad(each, ((0, 0), (0, _GLYPH_WIDTH - each.shape[1]))) for each in glyphs]
    return {
        "decimals": np.array([gymnasium.__version__.startswith("1.3.")], np.float64),
        "glyphs": np.array(padded, np.float64),
        "glyph_widths": np.array([each.shape[1] for each in glyphs], np.float64),
        "glyph_advances": np.array(advances, np.float64),
    }
