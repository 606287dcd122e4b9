format: 1
class: sotkit.methods.sam2.tracker:SAM2
summary: Gives masks, with Meta's SAM 2.1. Slow on a CPU. It needs the sam2 extra,
  and downloads its model on first use.
settings:
  device: auto
  threads: 1
  seed: 0
  model: facebook/sam2.1-hiera-tiny
  compiled: true
  precision: auto
  input_size: 448
  context: 4.0
  whole_frame: false
  memories: 2
  motion_weight: 0.4
  lost_below: 0.15
  found_above: 0.6
  update_above: 0.4
