format: 1
class: sotkit.methods.fct.tracker:FCT
recipe: sotkit.methods.fct.recipe:FCTRecipe
summary: Fully convolutional detection tracker; its last classification layer is learned
  online.
settings:
  device: auto
  threads: 1
  seed: 0
  backbone: backbone.safetensors
  compiled: true
  precision: auto
  crop_size: 224
  context: 4.8
  weights: fct.safetensors
  predict_motion: true
  regions_while_lost: 1
  relocation: true
  follow_above: 0.2
  lost_below: 0.33
  sudden_drop: 0.7
  update_above: 0.5
  search_below: 0.47
  found_above: 0.58
  found_lead: 0.1
  online_weight: 0.7
  motion_prior: 0.6
  size_penalty: 0.3
  size_rate: 0.6
  update_interval: 4
  filter_rate: 0.053
  regularisation: 0.04
  template_rate: 0.13
  first_share: 0.3
  first_template_share: 0.6
