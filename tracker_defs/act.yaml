format: 1
class: sotkit.methods.noisyotnet.tracker:NoisyOTNet
recipe: sotkit.methods.noisyotnet.recipe:NoisyOTRecipe
summary: The baseline of noisyotnet, with noise on the actions, scheduled updates and no relocation.
settings:
  weights: act.safetensors
  parameter_noise: false
  ucb: false
  relocation: false
  crop_size: 160
  context: 3.5
