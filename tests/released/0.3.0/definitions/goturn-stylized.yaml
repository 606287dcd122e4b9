format: 1
class: sotkit.methods.goturn.tracker:GOTURN
recipe: sotkit.methods.goturn.recipe:GOTURNRecipe
summary: goturn, trained on style-transferred data too, so that it holds up on corrupted
  footage.
settings:
  device: auto
  threads: 1
  seed: 0
  backbone: goturn-stylized-backbone.safetensors
  compiled: true
  precision: auto
  crop_size: 128
  context: 2
  weights: goturn-stylized.safetensors
  predict_motion: true
  regions_while_lost: 1
  relocation: true
  follow_above: 0.2
  lost_below: 0.33
  sudden_drop: 0.7
  update_above: 0.9
  search_below: 0.47
  found_above: 0.58
  found_lead: 0.1
  size_rate: 0.6
  renew_interval: 10
