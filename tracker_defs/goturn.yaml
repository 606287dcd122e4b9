format: 1
class: sotkit.methods.goturn.tracker:GOTURN
recipe: sotkit.methods.goturn.recipe:GOTURNRecipe
summary: Regresses the box from crops of the previous and the current frame.
settings:
  backbone: goturn-backbone.safetensors
  weights: goturn.safetensors
