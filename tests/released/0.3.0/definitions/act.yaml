format: 1
class: sotkit.methods.noisyotnet.tracker:NoisyOTNet
recipe: sotkit.methods.noisyotnet.recipe:NoisyOTRecipe
summary: The baseline of noisyotnet, with noise on the actions, scheduled updates
  and no relocation.
settings:
  device: auto
  threads: 1
  seed: 0
  backbone: backbone.safetensors
  compiled: true
  precision: auto
  crop_size: 160
  context: 3.5
  weights: act.safetensors
  predict_motion: true
  regions_while_lost: 1
  relocation: false
  follow_above: 0.3
  lost_below: 0.4
  sudden_drop: 0.8
  update_above: 0.68
  search_below: 0.62
  found_above: 0.7
  found_lead: 0.1
  parameter_noise: false
  ucb: false
  size_bias: 1.015
  max_steps: 5
  action_scale: 1.0
  online_weight: 0.6
  regularisation: 0.0003
  exploration: 0.12
  size_rate: 0.5
  reward_above: 0.7
  warm_start: 0.55
