format: 1
class: sotkit.methods.ncc:NCC
summary: Plain template matching, with no network. It is the cheap expert of dtnet-fast.
settings:
  device: auto
  threads: 1
  seed: 0
  template_size: 24
  reach: 10
  inner_share: 0.9
  lost_below: 0.5
