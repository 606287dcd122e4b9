format: 1
class: sotkit.methods.noisyotnet.tracker:NoisyOTNet
recipe: sotkit.methods.noisyotnet.recipe:NoisyOTRecipe
summary: An actor moves the box and a critic judges it; trained by DDPG with parameter noise.
settings:
  weights: noisyotnet.safetensors
  crop_size: 160
  context: 3.5
  regions_while_lost: 2
