"""Trains the embedding as SiamFC's is trained, through the solution of the correlation filter."""

from sotkit.methods.cfnet.network import CFNetHead
from sotkit.methods.siamfc.recipe import SiamFCRecipe


class CFNetRecipe(SiamFCRecipe):
    head_class = CFNetHead
    default_steps = 3600
