format: 1
class: sotkit.methods.goturn.tracker:GOTURN
recipe: sotkit.methods.goturn.recipe:GOTURNRecipe
summary: goturn, trained on style-transferred data too, so that it holds up on corrupted footage.
settings:
  backbone: goturn-stylized-backbone.safetensors
  weights: goturn-stylized.safetensors
